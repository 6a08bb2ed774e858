from dataclasses import replace

import matplotlib.pyplot as plt

from diseasecourse.cohort.account import Account
from diseasecourse.plots.flow import exclusions


def test_the_flow_adds_up_tables_and_pools_the_rarest_reasons(pbc):
    account = Account().add("A", "read", "rows", 1000).add("B", "read", "rows", 500)
    for count in range(1, 9):
        account = account.add("A", "excluded", f"reason {count}", count)
    account = account.add("B", "excluded", "reason 8", 2).add("A", "kept", "rows", 1462)
    figure = exclusions(replace(pbc, account=account))
    texts = [text.get_text() for text in figure.axes[0].texts]
    plt.close(figure)
    assert texts[:2] == ["1,500\nrows read", "1,462\nrows used"]
    assert texts[3:5] == ["−10", "reason 8"]
    assert texts[13:15] == ["−6", "for other reasons"]
