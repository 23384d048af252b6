"""Embedding the words of look-words.txt with SigLIP's text network.

The list is model-written. It leaves out words of race, nationality, faith, weight, beauty and character.
"""

from pathlib import Path

import numpy as np
from tokenizers import Tokenizer
from tqdm import tqdm

from deixis.models.boxes import Floats
from deixis.models.photos.look_words import WIDTH, LookWords
from deixis.models.photos.weights import SIGLIP
from deixis.models.runtime import Graph
from deixis.training.photos.siglip import TOKENS, build_siglip_texts

WORDS = Path(__file__).with_name("look-words.txt").read_text(encoding="utf-8").split()
END = "</s>"


def embed_words(words: list[str]) -> Floats:
    """[words, SigLIP's width]"""
    weights, tokenizer = SIGLIP.path(), Tokenizer.from_file(str(SIGLIP.path("tokenizer.json")))
    tokenizer.enable_padding(length=TOKENS, pad_token=END, pad_id=tokenizer.token_to_id(END))
    graph = Graph(build_siglip_texts(weights), weights=weights)
    lines = tqdm(tokenizer.encode_batch(words), "words", disable=None)
    return np.concatenate([graph({"tokens": np.array([line.ids])})[0] for line in lines])


def fit_look_words() -> LookWords:
    """What all words share says nothing of any, so their mean is taken off. Their main axes are kept."""
    embeddings = embed_words(WORDS)
    centred = embeddings - embeddings.mean(0)
    axes = np.linalg.svd(centred, full_matrices=False).Vh[:WIDTH].T
    return LookWords(dict(zip(WORDS, centred @ axes, strict=True)), axes)
