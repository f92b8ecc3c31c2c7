"""What input may ask for. Each limit is far above real use, and is checked before the work it guards."""

FILE_BYTES = 256 * 2**20
TABLE_CELLS = 500_000_000  # Of a Parquet file.
NESTING = 64
ALIAS_NODES = 5_000_000
EXPONENT = 10_000
DIGITS = 100_000
RESULT_DIGITS = 5_000_000  # A certificate's weights are determinants of the problem's numbers.
CERTIFICATE_NUMBERS = 10_000_000  # Literals, hints and weights, in a proof for finite values.
PROOF_WORK = (
    2_000_000_000  # Matrix entries that branch and bound may touch to prove a solver's "no", with no time limit.
)
CNF_VARIABLES = 1_000_000
CNF_CLAUSES = 5_000_000
MEMORY_STATES = 2_000
GOAL_STEPS = 20_000
BEHAVIOURS = 5_000  # The safe ones of a goal, if each is to be a case of a proof.
SIMULATED_STATES = 50_000
BRANCHES = 10_000  # Of one step of a simulator, or of its reset.
DRAWS = 100  # Along one branch.
PRISM_STATES = 1_000_000
LISTED_POLICIES = 50_000  # Where an exported system has a row for each.
EXPORTED_BITS = 2_000_000  # Of all the coefficients that are to become clauses.
RANGES = 100  # Unknowns.
SWEEP_POINTS = 10_000
PLAN_STEPS = 5_000
