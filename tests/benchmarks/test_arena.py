import json

import numpy as np
import pandas as pd
import pytest

from benchmarks.accuracy.arena import main


def test_errors_are_compared_through_the_forest(tmp_path, capsys):
    """log y has noise of 0.1, which only the dropped column explains. Their split is twice as hard."""
    rng = np.random.default_rng(0)
    size, noise = rng.random(150), rng.normal(0, 0.1, 150)
    frame = pd.DataFrame({"size": size, "leak": noise, "price": np.exp(3 + size + noise)})
    frame.to_csv(tmp_path / "shop.csv", index=False)
    published = {"forest": 0.3, "lightgbm_tuned": 0.4, "autogluon_4h": 0.2, "tabpfn_3": 0.1}
    about = {"file": "shop.csv", "target": "price", "log": True, "drop": ["leak"], "published": published}
    (tmp_path / "manifest.json").write_text(json.dumps({"shop": about}))
    with pytest.raises(SystemExit, match=r"no forest\.json"):
        main([str(tmp_path)])

    (tmp_path / "forest.json").write_text(json.dumps({"shop": 0.15}))
    main([str(tmp_path)])
    shop, means = (line.split("|")[3:-1] for line in capsys.readouterr().out.splitlines()[2:])
    error, *ratios = map(float, shop)
    assert error == pytest.approx(0.1, rel=0.15)
    assert ratios == pytest.approx([5 * error, 10 * error, 20 * error], abs=1e-3)
    assert means[1:] == shop[1:]
