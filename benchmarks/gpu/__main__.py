"""`python benchmarks/gpu`, which needs nothing installed but the dependencies."""

import sys
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parents[2])

from benchmarks.gpu.steps import main  # noqa: E402

sys.exit(main())
