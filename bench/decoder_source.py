"""Exports a language model with its key-value cache as flat inputs and outputs."""

import tempfile
from pathlib import Path
from typing import Any

LONGEST_CONTEXT = 2048


def export_decoder(repository: str, folder: Path) -> None:
    """Write model.onnx, with the inputs `past.N` and the outputs `present.N`."""
    import torch
    from transformers import AutoModelForCausalLM, DynamicCache

    model: Any = AutoModelForCausalLM.from_pretrained(repository, dtype=torch.float32)
    config = model.config
    count = 2 * config.num_hidden_layers

    class Flat(torch.nn.Module):  # type: ignore[misc, unused-ignore]
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, input_ids: torch.Tensor, past: list[torch.Tensor]) -> Any:
            cache: Any = DynamicCache(config=config)
            for layer in range(config.num_hidden_layers):
                cache.update(past[2 * layer], past[2 * layer + 1], layer)
            result = self.model(input_ids=input_ids, past_key_values=cache, logits_to_keep=1)
            present = [part for layer in cache.layers for part in (layer.keys, layer.values)]
            return result.logits, *present

    past = [torch.zeros(1, config.num_key_value_heads, 5, config.head_dim) for _ in range(count)]
    tokens = torch.export.Dim("tokens", max=LONGEST_CONTEXT)
    cached = torch.export.Dim("cached", max=LONGEST_CONTEXT)
    torch.onnx.export(
        Flat().eval(),
        (torch.ones(1, 3, dtype=torch.int64), past),
        folder / "model.onnx",
        input_names=["input_ids", *(f"past.{i}" for i in range(count))],
        output_names=["logits", *(f"present.{i}" for i in range(count))],
        dynamic_shapes=({1: tokens}, [{2: cached}] * count),
        verbose=False,
    )


def prepare_decoder(repository: str, root: Path) -> Path:
    """The model's file. Its folder appears only once it is complete."""
    folder = root / repository.rpartition("/")[2]
    if not folder.is_dir():
        root.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=root, prefix=".partial-") as temporary:
            staging = Path(temporary) / folder.name
            staging.mkdir()
            export_decoder(repository, staging)
            staging.rename(folder)
    return folder / "model.onnx"
