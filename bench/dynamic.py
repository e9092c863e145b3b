"""Check and time real models whose sizes change, or that keep state, beside ONNX Runtime.

Exits with 1 if an answer is wrong.
"""

import argparse
import itertools
import json
import statistics
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tensmith
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

import measure
import samples
import zoo
from decoder_source import prepare_decoder
from runtimes import onnxruntime_session
from samples import Feeds

DECODER = "HuggingFaceTB/SmolLM2-135M-Instruct"
CACHED_TOKENS = 512
GREEDY_TOKENS = 24
VOICE = "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
VOICE_RATE, DETECTOR_RATE = 22050, 16000
FRAME, FRAME_CONTEXT = 512, 64
# "The harbour was quiet before dawn, and the first boats slipped out."
PHONEMES = "ðə hˈɑːɹbɚ wʌz kwˈaɪət bᵻfˈoːɹ dˈɔːn, ænd ðə fˈɜːst bˈoʊts slˈɪpt ˈaʊt."  # noqa: RUF001


@dataclass(frozen=True)
class Contest:
    name: str
    error: float
    calls: dict[str, Callable[[], object]]  # ours first


def encoder(root: Path, threads: int) -> Iterator[Contest]:
    (model,) = zoo.prepare(["minilm"], root)
    ranges = {"batch_size": (1, 8), "sequence_length": (1, 512)}
    ranged = tensmith.compile(model.path, dims=ranges, threads=threads)
    peer = onnxruntime_session(model.path, threads)
    for batch, length in ((1, 16), (1, 128), (1, 384), (8, 64)):
        feeds = {name: np.resize(x, (batch, length)) for name, x in model.feeds().items()}
        sizes = dict(zip(ranges, (batch, length), strict=True))
        pinned = tensmith.compile(model.path, dims=sizes, threads=threads)
        calls = {
            "ours": partial(ranged.run, feeds),
            "onnxruntime": partial(peer.run, None, feeds),
            "pinned": partial(pinned.run, feeds),
        }
        error = measure.worst_error(ranged.run(feeds), peer.run(None, feeds))
        yield Contest(f"MiniLM {batch}x{length}", error, dict(calls))


def voice_feeds() -> Feeds:
    with Path(hf_hub_download(VOICE[0], VOICE[1] + ".json")).open(encoding="utf-8") as file:
        numbers = json.load(file)["phoneme_id_map"]
    ids = [numbers[sign][0] for sign in "^_" + "_".join(PHONEMES) + "_$"]
    return {
        "input": np.array([ids], np.int64),
        "input_lengths": np.array([len(ids)], np.int64),
        "scales": np.array([0, 1, 0], np.float32),  # no noise, at the usual pace
    }


def voice(root: Path, threads: int) -> Iterator[Contest]:
    path, feeds = Path(hf_hub_download(*VOICE)), voice_feeds()
    dims: dict[str, Any] = {"batch_size": 1, "phonemes": (1, 512), "/Range": 4096}
    ours = partial(tensmith.compile(path, dims=dims, threads=threads).run, feeds)
    theirs = partial(onnxruntime_session(path, threads).run, None, feeds)
    error = measure.worst_error(ours(), theirs())
    yield Contest("piper, a sentence", error, {"ours": ours, "onnxruntime": theirs})


def spoken_frames() -> list[NDArray[np.float32]]:
    """The voice's sentence between silences, in overlapping frames."""
    sound = (
        onnxruntime_session(Path(hf_hub_download(*VOICE)), 1).run(None, voice_feeds())[0].ravel()
    )
    times = np.arange(0, len(sound), VOICE_RATE / DETECTOR_RATE)
    sound = np.pad(np.interp(times, np.arange(len(sound)), sound), 8000).astype(np.float32)
    starts = range(0, len(sound) - FRAME - FRAME_CONTEXT, FRAME)
    return [sound[None, start : start + FRAME + FRAME_CONTEXT] for start in starts]


def detector(root: Path, threads: int) -> Iterator[Contest]:
    path = samples.find_data("models/silero_vad.onnx")
    if not path:
        print("silero_vad: skipped, it is not in TENSMITH_DATA", file=sys.stderr)
        return
    frames, rate = spoken_frames(), np.array(DETECTOR_RATE)
    state = np.zeros((2, 1, 128), np.float32)
    shapes = {"input": frames[0].shape, "state": state.shape}
    model = tensmith.compile(path, shapes=shapes, state={"stateN": "state"}, threads=threads)
    peer = onnxruntime_session(path, threads)
    own_frames, peer_frames = itertools.cycle(frames), itertools.cycle(frames)

    def ours() -> Any:
        return model.run({"input": next(own_frames), "sr": rate})[0]

    def theirs() -> Any:
        nonlocal state
        chance, state = peer.run(None, {"input": next(peer_frames), "state": state, "sr": rate})
        return chance

    error = measure.worst_error([ours() for _ in frames], [theirs() for _ in frames])
    yield Contest("silero_vad, a frame", error, {"ours": ours, "onnxruntime": theirs})


def greedy(step: Callable[[list[int]], Any], prompt: list[int]) -> tuple[list[int], list[Any]]:
    """The likeliest tokens after the prompt, and the logits of each."""
    logits = [step(prompt)]
    while len(logits) < GREEDY_TOKENS:
        logits.append(step([int(logits[-1].argmax())]))
    return [int(row.argmax()) for row in logits], logits


def decoder(root: Path, threads: int) -> Iterator[Contest]:
    path = prepare_decoder(DECODER, root / f"v{zoo.ZOO_VERSION}")
    tokenizer = Tokenizer.from_file(hf_hub_download(DECODER, "tokenizer.json"))
    prompt = tokenizer.encode(" ".join([samples.TEXT] * 4)).ids[: CACHED_TOKENS - GREEDY_TOKENS + 1]
    dims = {"tokens": (1, CACHED_TOKENS), "cached": (0, 2048)}
    model = tensmith.compile(path, dims=dims, state={"present.*": "past.*"}, threads=threads)
    peer = onnxruntime_session(path, threads)
    cache = {
        port.name: np.zeros([0 if size == "cached" else size for size in port.shape], np.float32)
        for port in peer.get_inputs()[1:]
    }

    def ours(tokens: list[int]) -> Any:
        return model.run({"input_ids": np.array([tokens])})[0]

    def theirs(tokens: list[int]) -> Any:
        logits, *present = peer.run(None, {"input_ids": np.array([tokens]), **cache})
        cache.update(zip(list(cache), present, strict=True))
        return logits

    (own_tokens, own_logits), (tokens, logits) = greedy(ours, prompt), greedy(theirs, prompt)
    error = measure.worst_error(own_logits, logits) if own_tokens == tokens else np.inf
    # Each call lengthens its cache by one. Ours makes at least as many calls.
    calls = {"ours": partial(ours, tokens[-1:]), "onnxruntime": partial(theirs, tokens[-1:])}
    yield Contest("SmolLM2, a token", error, dict(calls))


MODELS = {"minilm": encoder, "silero_vad": detector, "smollm2": decoder, "piper": voice}


def report(contest: Contest, threads: int, seconds: float) -> bool:
    times = measure.interleave(contest.calls, seconds, measure.rest(threads))
    line = f"{contest.name:20}{threads:8}{contest.error:10.1e}"
    line += f"{1e3 * statistics.median(times['ours']):10.3f}"
    for rival in list(times)[1:]:
        speed = measure.speed_ratio(times["ours"], times[rival])
        line += f"   {rival} {1e3 * statistics.median(times[rival]):8.3f} {speed:5.2f}x"
    print(line, flush=True)
    return contest.error <= measure.TOLERANCE


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    zoo.add_folder_option(parser)
    measure.add_options(parser, seconds=5)
    arguments = parser.parse_args()
    print(f"{'':20} threads     error        ms   a rival, its ms, and our speed over it")
    right = [
        report(contest, threads, arguments.seconds)
        for threads in arguments.threads
        for name in arguments.models
        for contest in MODELS[name](arguments.zoo, threads)
    ]
    return 0 if all(right) else 1


if __name__ == "__main__":
    sys.exit(main())
