from itertools import product

import numpy as np
import pytest
from scipy import stats

from diseasecourse.inference.quadrature import fifth_degree_rule


@pytest.mark.parametrize("turn", [0, 1, 2])
def test_the_rule_in_four_dimensions_has_the_normal_moments_up_to_the_fifth(turn):
    nodes, weights = fifth_degree_rule(turn)
    moments = np.array([stats.norm.moment(order) for order in range(6)])
    for powers in map(np.array, product(range(6), repeat=4)):
        if powers.sum() <= 5:
            found = weights @ np.prod(nodes.T**powers, axis=1)
            assert found == pytest.approx(moments[powers].prod(), abs=1e-12)


def test_turns_differ_so_that_together_they_can_check_one():
    sixth = [weights @ nodes[0] ** 6 for nodes, weights in map(fifth_degree_rule, range(3))]
    assert np.ptp(sixth) > 0.1
