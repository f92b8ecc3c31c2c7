"""The search for a reward: it joins reductions, backends and the checker."""
