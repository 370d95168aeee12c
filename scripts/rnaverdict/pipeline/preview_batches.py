"""Group previews into batches, each aligned by one STAR process."""

from rnaverdict.pipeline.plan import WorkflowPlan
from rnaverdict.pipeline.stamps import Stamps

# Above these limits the index load is a small part of a job, and more jobs finish sooner.
MAX_BATCH_SAMPLES, MAX_BATCH_FRAGMENTS = 100, 50_000_000


class PreviewBatches:
    """Numbered batches of the new or changed samples, by consecutive rows of the sheet.

    A cluster job computes the same batches, since the stamps are written only after it. A sample
    that Snakemake aligns for another reason, such as a deleted BAM, is a batch whose ID is its key.
    """

    def __init__(self, plan: WorkflowPlan, stamps: Stamps) -> None:
        self._keys = plan.drop_failed_keys(plan.fastq_keys)
        self._indices = {key: index for index, key in enumerate(self._keys)}
        self._get_changed_inputs = stamps.alignment.get_changed_inputs
        preview_fragments = plan.config["preview"] or 1
        self._batch_size = min(MAX_BATCH_SAMPLES, MAX_BATCH_FRAGMENTS // preview_fragments)
        self.max_fragments = preview_fragments * min(self._batch_size, len(self._keys))

    def get_batch_id(self, key: str) -> str:
        """Return the batch number of sample `key`, or `key` if its inputs are unchanged."""
        return str(self._indices[key] // self._batch_size) if self._get_changed_inputs(key) else key

    def get_sample_keys(self, batch_id: str) -> list[str]:
        """Return the keys of the samples to align in batch `batch_id`."""
        if batch_id in self._indices:
            return [batch_id]
        start = int(batch_id) * self._batch_size
        return [
            key
            for key in self._keys[start : start + self._batch_size]
            if self._get_changed_inputs(key)
        ]
