import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(("page", "printed"), [("docs/python.md", "[12. 24. 36. 48.]"), ("README.md", "simulated ms")])
def test_the_python_of_a_page_runs(run_python, page, printed):
    blocks = re.findall(r"(?ms)^```python\n(.*?)^```$", (ROOT / page).read_text())
    assert printed in run_python("\n".join(blocks))
