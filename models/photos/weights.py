"""The pretrained networks' files: which they are, where they lie, and how they get there."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from deixis.models.errors import SetupError

TENSORS = "model.safetensors"


@dataclass(frozen=True)
class Weights:
    """Files of one commit on the Hugging Face hub.

    They lie in the hub's usual cache, or under a `folder` that can be copied to a machine that is offline.
    """

    repository: str
    revision: str
    checksums: Mapping[str, str]

    def path(self, name: str = TENSORS, folder: Path | None = None) -> Path:
        """Never touches the network."""
        path = self._place(name, folder)
        if path is None:
            problem = "have not been downloaded"
        elif not self._is_whole(path):
            problem = "are damaged"
        else:
            return path
        command = f"deixis download photos{' --photo-weights DIR' * bool(folder)}"
        raise SetupError(f"the weights of {self.repository} {problem}; run `{command}`")

    def is_downloaded(self, folder: Path | None = None) -> bool:
        return self._place(TENSORS, folder) is not None

    def download(self, folder: Path | None = None) -> Path:
        """Fetches the files that are missing or damaged, and returns where they lie."""
        from huggingface_hub import hf_hub_download

        for name in self.checksums:
            path = self._place(name, folder)
            if path and self._is_whole(path):
                continue
            try:
                fetched = hf_hub_download(
                    self.repository,
                    name,
                    revision=self.revision,
                    local_dir=folder and folder / self.repository,
                    force_download=path is not None,
                )
            except Exception as error:  # the hub's, its HTTP library's, and the disk's
                cause = " ".join(str(error).split())
                raise SetupError(f"cannot download {name} of {self.repository}: {cause:.300}") from None
            if not self._is_whole(path := Path(fetched)):
                raise SetupError(f"{path} does not have the checksum that Deixis expects; try again")
        assert path is not None
        return path.parent

    def _place(self, name: str, folder: Path | None) -> Path | None:
        """None if the file is not there."""
        if folder:
            path = folder / self.repository / name
            return path if path.is_file() else None
        from huggingface_hub import try_to_load_from_cache  # a slow import, which most commands do without

        cached = try_to_load_from_cache(self.repository, name, revision=self.revision)
        return Path(cached) if isinstance(cached, str) else None

    def _is_whole(self, path: Path) -> bool:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == self.checksums[path.name]


DETR = Weights(
    "facebook/detr-resnet-50",
    "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    {
        TENSORS: "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81",
        "config.json": "e7bcf3992363f27717a863f14b193140ad2e41d4338ee012730e58a92cae17e6",
    },
)
OWL_VIT = Weights(
    "google/owlvit-base-patch32",
    "cbc355fb364588351c5d51c7f74465e8e7ec6f72",
    {
        TENSORS: "4dbe0399f0b7d7c8dddf1535a98769cc30743bebc877aea681998c8d984ce52b",
        "vocab.json": "e089ad92ba36837a0d31433e555c8f45fe601ab5c221d4f607ded32d9f7a4349",
        "merges.txt": "9fd691f7c8039210e0fced15865466c65820d09b63988b0174bfe25de299051a",
    },
)
SIGLIP = Weights(
    "google/siglip-base-patch16-224",
    "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    {
        TENSORS: "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
        "tokenizer.json": "c6e405cb7c670d56636a9402c81023a55bc6c3c53d89cf02b92f5c5005bfe920",
    },
)
