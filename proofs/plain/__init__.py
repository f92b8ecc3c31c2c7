"""A second checker, for a sceptic to read in one sitting. It may be slow.

It uses the standard library alone, and nothing else of rewardsmith. Its inputs are the dicts that `Problem.to_dict`
and `Result.to_dict` give. Read `worlds`, `problems`, `rewards`, `refutations`, `clauses` and `claims`, in that order.
"""
