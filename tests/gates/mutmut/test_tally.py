"""The mutation score."""

from hypothesis import given
from hypothesis import strategies as st

from forge.gates.mutmut.guest.records import Mutant
from forge.gates.mutmut.tally import Tally


@given(st.integers(0, 60), st.integers(0, 60), st.sampled_from([0, 33.3, 66.7, 70, 100]))
def test_the_score_shown_the_verdict_and_the_excess_agree(caught, survivors, threshold):
    def tally(aside):
        verdicts = {str(number): "survived" if number < survivors else "killed" for number in range(caught + survivors)}
        mutants = [Mutant(name, "f", 1, "", "", 1, "", "", False, False) for name in verdicts]
        return Tally(mutants, verdicts, threshold, {str(number): "equivalent" for number in range(aside)})

    excess = tally(0).groups[0].excess
    assert tally(0).blocks == (tally(0).score < threshold) == (excess > 0)
    assert not tally(excess).blocks
    assert not excess or tally(excess - 1).blocks
