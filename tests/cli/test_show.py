"""show and report."""

import json
import unittest
from pathlib import Path

from harness import TINY, CommandCase


class Show(CommandCase):
    def setUp(self):
        super().setUp()
        self.summary = self.search()

    def test_the_tree_has_every_member_and_layer(self):
        text = self.adanet("show", "run").stdout
        self.assertEqual(text, self.adanet("show", "run/model.safetensors").stdout)
        self.assert_fits(text, 80)
        for member in self.json("show", "run")["members"]:
            self.assertIn(f"─ {member['weight']:.3f} × {member['name']}", text)
            for layer in member["layers"]:
                if layer["width"] > 0:
                    line = f"─ {layer['name']} +{layer['type']}.* {layer['width']} "
                    self.assertRegex(text, line)
                else:
                    self.assertNotIn(layer["name"], text)

    def test_a_candidate_by_rank_or_name(self):
        last = self.json("leaderboard", "run")[-1]
        text = self.adanet("show", "run", last["name"]).stdout
        self.assertIn(last["reason"], " ".join(text.split()))
        self.assertRegex(text, r"fold +loss\n +0 .*\n +1 ")
        self.assert_fits(text, 80)
        for name in (str(last["rank"]), last["name"].removesuffix("_complexity_regularized")):
            self.assertEqual(self.adanet("show", "run", name).stdout, text)
        self.assertRegex(self.adanet("show", "run", "t0_dnn").stdout, "fold +loss +steps")
        self.assertEqual(self.json("show", "run", "t0_dnn", "--record")["kind"], "subnetwork")
        self.assert_refused(["show", "run", "t0_dmm"], 2, "t0_dmm")

    def test_a_member_of_a_model_file(self):
        name = self.summary["member_list"][0]["name"]
        spec = self.json("show", "run/model.safetensors", name)
        self.assertEqual(spec, self.json("show", "run", name))
        self.assert_refused(["show", "run/model.safetensors", "t9_x"], 2, name)

    def test_json_is_a_spec_that_trains_the_same_network_again(self):
        spec = self.json("show", "run", "t0_dnn")
        self.assertEqual(self.json("show", "run", "t0_dnn_grow"), spec)
        config = TINY | {"generator": {"name": "pool", "candidates": [spec]}, "abandon": False}
        Path("tiny.json").write_text(json.dumps(config))
        self.search(run="again")
        self.assertEqual(self.json("show", "again", "t0_dnn"), spec)

    def test_report(self):
        self.assertIn("run/report.html", self.adanet("report", "run").stdout)
        self.assertEqual(self.json("report", "run", "-o", "a.html"), {"files": ["a.html"]})
        self.assertIn("t0_dnn", Path("a.html").read_text())
        self.assertTrue(self.adanet("report", "run", "-o", "-").stdout.rstrip().endswith("</html>"))


if __name__ == "__main__":
    unittest.main()
