"""Per-read comparison of `Trimmer` with BBDuk."""

import subprocess

from rnaverdict.measure.commands import BBDUK_TRIM
from rnaverdict.measure.fastq.adapter_lists import ADAPTERS
from rnaverdict.measure.fastq.library import FastqLibrary
from rnaverdict.measure.fastq.writing import format_numbered_records
from rnaverdict.measure.trimming import Trimmer


def get_trimmer_lengths(lane, adapters=ADAPTERS):
    """Return each fragment's mate lengths after trimming, or None if it is dropped."""
    trimmer, lengths = Trimmer(adapters), []
    for mates in FastqLibrary([lane]):
        trimmed, kept_indices = trimmer.trim(mates)
        lengths_by_index = dict(
            zip(kept_indices, zip(*(r.lengths.tolist() for r in trimmed), strict=True), strict=True)
        )
        lengths += map(lengths_by_index.get, range(len(mates[0].lines)))
    return lengths


def get_bbduk_lengths(lane, directory, adapters=ADAPTERS):
    """Return the same from BBDuk, run on the normalized copy that the tools engine uses."""
    input_paths = [directory / f"given_{mate}.fq" for mate in range(len(lane))]
    output_paths = [directory / f"kept_{mate}.fq" for mate in range(len(lane))]
    texts, fragments = [[] for _ in lane], 0
    for mates in FastqLibrary([lane]):
        for text, reads in zip(texts, mates, strict=True):
            text.append(
                format_numbered_records(reads, range(fragments, fragments + len(reads.lines)))
            )
        fragments += len(mates[0].lines)
    files = []
    for mate, text in enumerate(texts):
        input_paths[mate].write_bytes(b"".join(part.tobytes() for part in text))
        files += [f"in{mate + 1}={input_paths[mate]}", f"out{mate + 1}={output_paths[mate]}"]
    command = ["bbduk.sh", "-Xmx500m", "threads=1", "interleaved=f", f"ref={adapters}", *files]
    subprocess.run([*command, *BBDUK_TRIM], check=True, capture_output=True)
    lines = [path.read_bytes().splitlines() for path in output_paths]
    numbers = (int(name[1:].partition(b"_")[0]) for name in lines[0][::4])
    lengths = zip(*(map(len, mate[1::4]) for mate in lines), strict=True)
    lengths_by_index = dict(zip(numbers, lengths, strict=True))
    return list(map(lengths_by_index.get, range(fragments)))
