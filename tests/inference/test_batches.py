import numpy as np
import tensorflow as tf
from numpy.testing import assert_allclose

from diseasecourse.inference.batches import Batches
from diseasecourse.inference.panel import Panel
from diseasecourse.parts.subjects import Subjects


def ragged(counts):
    """Three markers, of which the middle one has a family of its own."""
    rng, n = np.random.default_rng(0), sum(counts)
    subjects = Subjects.entering(np.zeros((len(counts), 0)), np.zeros(len(counts)))
    cells = np.repeat(range(len(counts)), counts), rng.integers(0, 3, n), *rng.random((2, n))
    return Panel(subjects, *cells, np.array([0, 1, 0]))


@tf.function(autograph=False)
def totals(batch, factor, offset):
    size = 3 * offset.shape[0]
    sums = [tf.math.unsorted_segment_sum(c.value + 1, c.series, size) for c in batch.cells]
    return [factor * tf.reshape(sum(sums), [-1, 3]) + offset[:, None]]


def test_batches_hold_every_cell_once_and_no_padding_leaks():
    panel = ragged([0, 3, 3000, 0, *np.random.default_rng(1).integers(0, 40, 200), 0])
    expected = np.zeros((205, 3))
    np.add.at(expected, (panel.subject, panel.marker), panel.value + 1)
    expected = 2 * expected + np.arange(205)[:, None]
    batches = Batches(panel, n_nodes=1000)
    assert_allclose(batches.map(totals, [2], [np.arange(205)])[0], expected, rtol=1e-5)
    rows = np.array([0, 2, 77, 204])
    assert_allclose(batches.map(totals, [2], [rows], rows)[0], expected[rows], rtol=1e-5)


def test_one_long_record_does_not_inflate_the_others():
    def padded_cells(counts):
        sizes = []

        def kernel(batch):
            sizes.extend(len(cells.series) for cells in batch.cells)
            return [batch.subjects.entry]

        Batches(ragged(counts), n_nodes=1000).map(kernel, [], [])
        return sum(sizes)

    assert padded_cells([1500] + [9] * 2000) < padded_cells([9] * 2000) + 4 * 1500
