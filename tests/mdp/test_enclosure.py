from fractions import Fraction

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rewardsmith.mdp.enclosure import Enclosure, FixedMdp, FixedRewards
from rewardsmith.mdp.evaluation import Chain, Estimate
from rewardsmith.mdp.optimal import optimum
from rewardsmith.testing import environments

discounted = (
    environments(max_states=6).map(lambda each: each._mdp).filter(lambda mdp: mdp.discount < 1 and mdp.reachable)
)
noise = st.sampled_from([0, 1e-15, 1e-6, 1, 1e30])


@given(discounted, st.sampled_from([1, Fraction(1, 10**40), 10**30]), noise, st.randoms(use_true_random=True))
def test_the_true_optimum_lies_within_the_bound_whatever_floats_propose(mdp, scale, blur, rng):
    pay = [scale * Fraction(rng.randint(-9, 9), 7) for _ in mdp.moves]
    truth = optimum(mdp, pay, mdp.reachable).values
    states = list(mdp.reachable)
    floats = np.array([float(truth.at(s)) + float(scale) * rng.uniform(-blur, blur) for s in states])
    found = Estimate(Enclosure(FixedRewards(mdp, pay), states, floats).of_optimum(mdp.reachable))
    assert all(abs(found.at(s) - truth.at(s)) * found.denominator <= found.error for s in states)
    pairs = [pair for s in states for pair in mdp.reachable[s]]
    assert set(found.doubtful(pairs, Fraction(0))) >= {k for k in pairs if truth.gap(k, pay[k]).sign() == 0}


@given(discounted, noise, st.randoms(use_true_random=True))
def test_the_visits_of_a_changed_policy_are_never_overstated(mdp, blur, rng):
    policy = {s: rng.choice(pairs) for s, pairs in mdp.reachable.items()}
    inverse = Chain(mdp, policy).float_solver(np.eye(len(policy)), False) * (1 + blur)
    bounds = mdp.derived(FixedMdp).visit_ratios(policy, inverse)
    for s, pairs in mdp.reachable.items():
        for pair in pairs:
            visits = Chain(mdp, policy | {s: pair}).occupancy().at(pair)
            assert bounds[pair] <= visits
            assert blur or mdp.discount > 0.99 or bounds[pair] > visits - Fraction(1, 10**6)
