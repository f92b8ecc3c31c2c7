"""A second checker, for a sceptic to read in one sitting. It may be slow.

It uses the standard library alone, and nothing else of rewardsmith. Its inputs are the dicts that `Problem.to_dict` and
`Result.to_dict` give. Read `mdp`, `loops`, `problems`, `goals`, `rewards`, `refutations`, `clauses`, `cases` and
`result`, in that order.
"""
