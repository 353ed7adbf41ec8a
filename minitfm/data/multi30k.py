"""Multi30k: English-German image captions (Elliott, Frank, Sima'an and Specia 2016).

For non-commercial research and education. It is downloaded once, and checked against these sums.
"""

from pathlib import Path

from minitfm.data.download import data_folder, download
from minitfm.data.readers.aligned import read_aligned
from minitfm.data.readers.files import File
from minitfm.data.readers.reading import Reading

NAME = "Multi30k"
URL = (
    "https://raw.githubusercontent.com/multi30k/dataset/"
    "a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/"
)
STEMS = {"train": "train", "val": "val", "test": "test_2016_flickr"}
# The first is the test split. The others came later (Elliott et al. 2017).
NAMED_TESTS = {
    "test2016": STEMS["test"],
    "test2017": "test_2017_flickr",
    "mscoco": "test_2017_mscoco",
}
SHA256 = {
    "train.en.gz": "d79cfa999dd4c51d2cb42499b6796d5a882c3a8a961923c25a898c90f8bbd56f",
    "train.de.gz": "726e39b2fa9eb9ffb6dc763fb35a179f80fae06ffc5d28b6ace5faa883de28a6",
    "val.en.gz": "14f7d25ddd868909a9213e361768460edcacdd6ab9d1e77b92560dc10c10dc28",
    "val.de.gz": "f0cba2f995189cf5770f29a8a9a537a3ad3f51657ad873405082ff6863a5e75a",
    "test_2016_flickr.en.gz": "611d361c6334bc7246101d48097c13cf5c4413c5befc793cc629934359d532d9",
    "test_2016_flickr.de.gz": "9204244e408ccb38d2a55cfcd344df15005fc42a07a6e55ca6c52b6ababb8cc8",
    "test_2017_flickr.en.gz": "76a444ee25172e72695cddb13ae4a3bda59430617be88e0bb46b60504f054074",
    "test_2017_flickr.de.gz": "a2c89666db00c495cd8513b9d708d5a3acc205d7de312ef2bf5fb7ebc1540aee",
    "test_2017_mscoco.en.gz": "aab300bfb4427697987e02cd0aacd44bfe8aa50456231b6474c08038bbed2b58",
    "test_2017_mscoco.de.gz": "799e4854c25d601cb6cb6be29eabe5667734c61ace2f495e03e429031a0bc338",
}


def read(split: str, languages: tuple[str, str]) -> Reading:
    source, target = (File(fetch(split, language)) for language in languages)
    return read_aligned(source, target, None)


def fetch(split: str, language: str) -> Path:
    """The file for one side of a split. One that is already there is used as it is."""
    path = data_folder() / "multi30k" / f"{(STEMS | NAMED_TESTS)[split]}.{language}.gz"
    for present in (path, path.with_suffix("")):  # a browser may have unpacked it
        if present.is_file():
            return present
    stems = ",".join((NAMED_TESTS if split in NAMED_TESTS else STEMS).values())
    download(URL, SHA256[path.name], path, f"{{{stems}}}.{{en,de}}.gz")
    return path
