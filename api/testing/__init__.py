"""Hypothesis strategies for problems, systems and formulas; a conformance check for backends; a brute force."""

from rewardsmith.core.errors import require

require("hypothesis", "testing")

from rewardsmith.testing._brute_force import brute_force  # noqa: E402
from rewardsmith.testing._conformance import BackendFault, check_backend  # noqa: E402
from rewardsmith.testing._problems import environments, problems, tasks  # noqa: E402
from rewardsmith.testing._systems import formulas, systems  # noqa: E402

__all__ = ["BackendFault", "brute_force", "check_backend", "environments", "formulas", "problems", "systems", "tasks"]
