"""Word vectors: a sentence encoder's reading of each word alone, cut to its principal components."""

import numpy as np
import torch

from deixis.models.open_en.lexicon import Lexicon, WordClass
from deixis.models.open_en.orders.vectors import WordVectors

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
WIDTH, BATCH = 96, 512
COMMONEST = 7000  # of all words; beyond them, only those for things


def build_vectors(lexicon: Lexicon) -> WordVectors:
    from transformers import AutoModel, AutoTokenizer

    tokenizer, encoder = AutoTokenizer.from_pretrained(ENCODER), AutoModel.from_pretrained(ENCODER)
    words = [
        word
        for rank, (word, classes) in enumerate(lexicon.classes.items())
        if rank < COMMONEST or classes & WordClass.THING
    ]
    words.sort(key=lambda word: len(tokenizer.tokenize(word)))
    batches = []
    with torch.no_grad():
        for start in range(0, len(words), BATCH):
            inputs = tokenizer(words[start : start + BATCH], padding=True, return_tensors="pt")
            batches.append((encoder(**inputs).last_hidden_state * inputs["attention_mask"][..., None]).sum(1))
    vectors = torch.nn.functional.normalize(torch.cat(batches))
    vectors -= vectors.mean(0)
    _, axes = torch.linalg.eigh(vectors.T @ vectors)
    cut = torch.nn.functional.normalize(vectors @ axes[:, -WIDTH:])
    return WordVectors(words, (127 * cut / cut.abs().max()).round().numpy().astype(np.int8))
