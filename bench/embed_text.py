"""Embeds labelled text with all-MiniLM-L6-v2, for bench/dense.py.

python bench/embed_text.py TABLE.csv OUT.npz

The table has no header, a label in its first column and the text in its second. This needs
`pip install huggingface_hub onnxruntime "tokenizers<1"`, and downloads the model from
huggingface.co.
"""

import argparse
import csv
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"
BATCH = 64


def embed(texts: list[str]) -> np.ndarray:
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.enable_padding()
    network = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    order = np.argsort([len(text) for text in texts])  # So that batches need little padding.
    vectors = np.empty((len(texts), 384), np.float32)
    for rows in np.split(order, range(BATCH, len(texts), BATCH)):
        tokens = tokenizer.encode_batch([texts[row] for row in rows])
        ids, mask = np.array([t.ids for t in tokens]), np.array([t.attention_mask for t in tokens])
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
        vectors[rows] = (network.run(None, feed)[0] * mask[:, :, None]).sum(axis=1)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    with arguments.table.open(newline="", encoding="utf-8") as lines:
        labels, texts = zip(*(row[:2] for row in csv.reader(lines)), strict=True)
    np.savez(arguments.out, X=embed(list(texts)), y=np.array(labels))
