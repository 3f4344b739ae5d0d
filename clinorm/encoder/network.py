"""The transformer that a model file carries. This file imports torch: see `pretrained.open_network`."""

import threading
from collections.abc import Sequence

import numpy as np
import torch
from tokenizers import Tokenizer
from transformers import AutoConfig, AutoModel

from clinorm.encoder.stored import StoredNetwork

MOST_TOKENS = 32  # of one text
_ONE_AT_A_TIME = threading.Lock()  # torch's number of threads is shared by the process


class Network:
    """Built in memory, from an architecture that the transformers library itself holds."""

    def __init__(self, stored: StoredNetwork) -> None:
        self._first_token = stored.first_token
        self._tokenizer = Tokenizer.from_str(stored.tokenizer)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MOST_TOKENS)
        self.module = AutoModel.from_config(
            AutoConfig.for_model(**stored.config), attn_implementation="eager", trust_remote_code=False
        ).float()
        weights = torch.from_numpy(stored.weights).split([int(np.prod(s)) for s in stored.shapes.values()])
        self.module.load_state_dict(
            {
                name: flat.view(shape)
                for (name, shape), flat in zip(stored.shapes.items(), weights, strict=True)
            }
        )
        self.module.eval()

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        return [self._tokenizer.encode(text).ids for text in texts]

    def vectors(self, texts: Sequence[list[int]]) -> torch.Tensor:
        """A unit vector for each tokenized text. Its last digits depend on the other texts."""
        longest, padding = max(map(len, texts)), self.module.config.pad_token_id or 0
        tokens = torch.tensor([text + [padding] * (longest - len(text)) for text in texts])
        mask = (torch.arange(longest) < torch.tensor([len(text) for text in texts])[:, None]).long()
        states = self.module(input_ids=tokens, attention_mask=mask)[0].float()
        pooled = states[:, 0] if self._first_token else (states * mask[..., None]).sum(1)
        return torch.nn.functional.normalize(pooled)

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """Each text goes alone and on one thread, so that its sums always run in the same order."""
        with _ONE_AT_A_TIME, torch.inference_mode():
            threads = torch.get_num_threads()
            torch.set_num_threads(1)
            try:
                return torch.cat([self.vectors([tokens]) for tokens in self.tokenize(texts)]).numpy()
            finally:
                torch.set_num_threads(threads)
