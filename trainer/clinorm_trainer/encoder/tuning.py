"""Tunes a pretrained encoder so that a concept's terms lie together. Importing this file imports torch."""

from collections.abc import Callable, Sequence

import numpy as np
import orjson
import torch

from clinorm.cores import available_cores
from clinorm.encoder.network import Network
from clinorm.encoder.pretrained import Encoder, EncoderUnavailable, StoredNetwork, has_bfloat16
from clinorm_trainer.encoder.batches import TermBatch

_RATE = 2e-4  # for a network 384 wide and 6 deep; larger ones take smaller steps
_WARM_UP = 10  # steps
_SHARPNESS = 16.0  # the inverse of the softmax temperature
_TOGETHER = 32  # texts of about one length, so that little is spent on padding
_APART = -1e4  # a similarity that the softmax ignores


class Tuner:
    def __init__(self, encoder: Encoder) -> None:
        """Goes through the stored form at once, so an encoder that a worker could not run fails early."""
        torch.set_num_threads(min(torch.get_num_threads(), available_cores()))  # it sees no container's limit
        try:
            transformer = encoder.model[0]
            config = orjson.loads(transformer.auto_model.config.to_json_string(use_diff=False))
            config.pop("_name_or_path", None)
            tokenizer = transformer.tokenizer.backend_tokenizer.to_str()
            self._start = StoredNetwork(
                config, tokenizer, _pools_first_token(encoder), *_flat(transformer.auto_model)
            )
            self._network = Network(self._start)
            self._network.encode(["probe"])
        except (AttributeError, RuntimeError, TypeError, ValueError) as error:
            raise EncoderUnavailable(
                f"{encoder.name} cannot go into a model: that takes a BERT-like network with a fast tokenizer"
            ) from error

    def tune(self, batches: Sequence[TermBatch], done: Callable[[], object]) -> None:
        """No dropout, so nothing is random. Word vectors stay as they are: a batch meets few of them."""
        module = self._network.module
        module.get_input_embeddings().requires_grad_(False)
        optimizer = torch.optim.AdamW([p for p in module.parameters() if p.requires_grad], fused=True)
        rate = _RATE * min(384 / module.config.hidden_size * (6 / module.config.num_hidden_layers) ** 0.5, 1)
        for step, term_batch in enumerate(batches):
            optimizer.param_groups[0]["lr"] = rate * min((step + 1) / _WARM_UP, 1 - step / len(batches))
            optimizer.zero_grad()
            _loss(self._vectors(term_batch.wordings), torch.tensor(term_batch.concepts)).backward()
            optimizer.step()
            done()

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        with torch.no_grad():
            return self._vectors(texts).numpy()

    def stored(self) -> StoredNetwork:
        return self._start._replace(weights=_flat(self._network.module)[1])

    def _vectors(self, texts: Sequence[str]) -> torch.Tensor:
        tokens = self._network.tokenize(texts)
        order = np.argsort([len(text) for text in tokens], kind="stable")
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16()):
            vectors = [
                self._network.vectors([tokens[place] for place in order[start : start + _TOGETHER]])
                for start in range(0, len(order), _TOGETHER)
            ]
        return torch.cat(vectors)[np.argsort(order)]


def _loss(vectors: torch.Tensor, concepts: torch.Tensor) -> torch.Tensor:
    """The cross-entropy with which each text that has a synonym here picks one from all the others."""
    similarities = (_SHARPNESS * vectors @ vectors.T).fill_diagonal_(_APART)
    same = concepts[:, None] == concepts
    losses = similarities.logsumexp(1) - similarities.masked_fill(~same, _APART).logsumexp(1)
    return losses[same.sum(1) > 1].mean()


def _flat(module: torch.nn.Module) -> tuple[dict[str, list[int]], np.ndarray]:
    tensors = module.state_dict()
    weights = torch.cat([tensor.flatten().to("cpu", torch.float16) for tensor in tensors.values()])
    return {name: list(tensor.shape) for name, tensor in tensors.items()}, weights.numpy()


def _pools_first_token(encoder: Encoder) -> bool:
    """sentence-transformers has two ways to say so, by release."""
    settings = [vars(module) for module in encoder.model]
    return any(
        found.get("pooling_mode_cls_token") or found.get("pooling_mode") == "cls" for found in settings
    )
