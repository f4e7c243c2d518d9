"""Images from files to exports, against Pillow, NumPy, ONNX Runtime and a C compiler."""

import ctypes
import gzip
import io
import json
import os
import shutil
import struct
import subprocess
import sys
import unittest
import zlib
from pathlib import Path

from harness import ROOT, CommandCase, rows_of

try:
    import numpy as np
    import onnx
    import onnxruntime
    from PIL import Image, ImageOps
    from safetensors.numpy import save_file
    from tensorboard.summary.writer.record_writer import RecordWriter
except ImportError as error:
    print(f"skipped: {error}; see scripts/requirements.txt")
    sys.exit(77)

CC = os.environ.get("CC", "cc").split()
HEIGHT, WIDTH = 12, 10
LAYERS = [
    {"type": "image", "shift": 1, "flip": True, "mean": [0.4, 0.5, 0.6]},
    {"type": "conv", "name": "a", "units": 5, "activation": "silu"},
    {"type": "conv", "units": 5, "bias": False},
    {"type": "batch_norm", "name": "b", "activation": "relu"},
    {"type": "add", "inputs": ["a", "b"]},
    {"type": "pool", "size": 3, "padded": True},
    {"type": "conv", "units": 4, "size": 2, "stride": 2, "name": "c"},
    {"type": "pool", "size": 3, "stride": 1, "padded": True, "method": "mean"},
    {"type": "global_pool", "name": "g"},
    {"type": "concat", "inputs": ["g", "c"]},
]
SMALL = {
    "generator": {"name": "pool", "candidates": [{"name": "net", "layers": LAYERS}]},
    "optimizer": {"learning_rate": 0.02},
    "steps": 60,
    "batch_size": 16,
    "folds": 2,
    "max_iterations": 1,
}


def stripes(count, seed=0):
    """Noisy colour images whose stripes lie across (label 0) or down (label 1)."""
    draw = np.random.default_rng(seed)
    labels = np.arange(count) % 2
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    waves = np.sin(np.where(labels[:, None, None], x, y) + draw.uniform(0, 6, (count, 1, 1)))
    images = 128 + 70 * waves[..., None] + draw.normal(0, 20, (count, HEIGHT, WIDTH, 3))
    return images.clip(0, 255).astype(np.uint8), labels


def write_folder(folder, images, labels):
    paths = [f"{folder}/{label}/{i:03}.png" for i, label in enumerate(labels)]
    for path, image in zip(paths, images, strict=True):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(path)
    return paths


def idx_of(array):
    return struct.pack(f">4B{array.ndim}I", 0, 0, 8, array.ndim, *array.shape) + array.tobytes()


def write_records(path, images, labels):
    def field(number, payload):
        size, length = len(payload), b""
        while size > 127:
            size, length = size >> 7, length + bytes([size & 127 | 128])
        return bytes([number << 3 | 2]) + length + bytes([size]) + payload

    def feature(key, kind, payload):
        return field(1, field(1, key) + field(2, field(kind, field(1, payload))))

    with open(path, "wb") as file:
        for image, label in zip(images, labels, strict=True):
            features = feature(b"photo", 1, image) + feature(b"label", 3, bytes([label]))
            RecordWriter(file).write(field(1, features))


def encoded(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def run_onnx(path, images, output="probabilities"):
    model = onnx.load(path)
    onnx.checker.check_model(model, full_check=True)
    if output != "probabilities":
        model.graph.output.append(onnx.ValueInfoProto(name=output))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return session.run([output], {"image": images})[0]


class ImageCase(CommandCase):
    def setUp(self):
        super().setUp()
        self.images, self.labels = stripes(80)
        self.paths = write_folder("photos", self.images, self.labels)
        np.save("images.npy", self.images)
        np.save("labels.npy", self.labels)
        Path("small.json").write_text(json.dumps(SMALL))

    def train(self, *words, run="run"):
        return self.json("search", *words, "--config", "small.json", "-o", run)

    def predict(self, *words, column="prob_1", run="run"):
        rows = rows_of(self.adanet("predict", run, *words).stdout)
        return np.array([float(row[column]) for row in rows])


class Reading(ImageCase):
    def test_every_form_gives_the_same_predictions(self):
        images, labels = self.images, self.labels
        Path("images.gz").write_bytes(gzip.compress(idx_of(images)))
        Path("labels.idx").write_bytes(idx_of(labels.astype(np.uint8)))
        np.save("planar.npy", images.transpose(0, 3, 1, 2).astype(">f4", order="C"))
        np.save("flat.npy", images.reshape(len(images), -1))
        lines = [f"{path[7:]},{label}\n" for path, label in zip(self.paths, labels, strict=True)]
        Path("photos/list.csv").write_text("file,label\n" + "".join(lines))
        pixels = np.column_stack([np.arange(80), labels, images.reshape(len(images), -1)])
        header = "id,label," + ",".join(f"p{i}" for i in range(images[0].size))
        np.savetxt("pixels.csv", pixels, "%d", ",", header=header, comments="")
        write_records("png.tfrecord", [encoded(Image.fromarray(x)) for x in images], labels)
        write_records("raw.tfrecord", [image.tobytes() for image in images], labels)

        shape, target = ("--image-shape", f"{HEIGHT}x{WIDTH}x3"), ("-t", "label")
        self.train("images.npy", "--labels", "labels.npy")
        want = self.predict("images.npy")
        self.assertGreater(np.mean((want > 0.5) == labels), 0.95)
        for data, *flags in [
            ("images.gz", "--labels", "labels.idx"),
            ("planar.npy", "--labels", "labels.npy"),
            ("flat.npy", "--labels", "labels.npy", *shape),
            ("photos/list.csv", "--image", "file", *target),
            ("pixels.csv", *shape, *target),
            ("png.tfrecord", "--image", "photo", *target),
            ("raw.tfrecord", "--image", "photo", *shape, *target),
        ]:
            with self.subTest(data):
                self.train(data, *flags, "--overwrite")
                np.testing.assert_array_equal(self.predict(data), want)
                np.testing.assert_array_equal(self.predict(*self.paths[:3]), want[:3])
                self.assertGreater(self.json("evaluate", "run", "photos")["accuracy"], 0.95)

    def test_a_folder_is_listed_in_order_without_what_is_hidden(self):
        Path("photos/0/notes.txt").write_text("no image")
        Path("photos/0/._000.png").write_text("no image")
        Path("photos/1/loop").symlink_to("..")
        Image.fromarray(self.images[0]).save("photos/0/other.gif")
        done = self.adanet("search", "photos/", "--config", "small.json")
        self.assertIn("other.gif", done.stderr)
        rows = rows_of(self.adanet("predict", "photos.adanet", "photos").stdout)
        self.assertEqual(list(rows[0])[:2], ["path", "prediction"])
        self.assertEqual([row["path"] for row in rows], sorted(self.paths))

    def test_files_are_seen_as_a_viewer_shows_them(self):
        self.train("photos")
        large = Image.fromarray(self.images[0]).resize((37, 53), Image.Resampling.BICUBIC)
        alpha = large.copy()
        alpha.putalpha(Image.linear_gradient("L").resize(large.size))
        files = {
            "cmyk.jpg": encoded(large.convert("CMYK"), "JPEG"),
            "progressive.jpg": encoded(large, "JPEG", progressive=True),
            "grey.jpg": encoded(large.convert("L"), "JPEG"),
            "palette.png": encoded(large.convert("P")),
            "alpha.png": encoded(alpha),
            "grey_alpha.png": encoded(alpha.convert("LA")),
            "tiny.png": encoded(large.resize((3, 4))),
        }
        for orientation in range(1, 9):
            exif = Image.Exif()
            exif[0x112] = orientation
            files[f"{orientation}.jpg"] = encoded(large, "JPEG", exif=exif)
            files[f"{orientation}.png"] = encoded(large, exif=exif)
        seen = []
        for name, contents in files.items():
            Path(name).write_bytes(contents)
            image = ImageOps.exif_transpose(Image.open(name)).convert("RGBA")
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
            seen.append(image.convert("RGB").resize((WIDTH, HEIGHT), Image.Resampling.BILINEAR))
        np.save("seen.npy", np.array(seen))
        want = self.predict("seen.npy", "--logits", column="logit")
        self.assertGreater(np.ptp(want), 3)
        got = self.predict(*files, "--logits", column="logit")
        np.testing.assert_allclose(got, want, atol=0.01 * np.ptp(want))

    def test_bad_images_are_named(self):
        self.train("photos")
        noise = Image.fromarray(self.images.reshape(80, -1, 3))
        jpeg, png = encoded(noise, "JPEG"), encoded(noise)
        header = b"IHDR" + struct.pack(">2I", 30000, 30000) + png[24:29]
        huge = png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
        for name, contents, cause in [
            ("cut.jpg", jpeg[: len(jpeg) // 2], "damaged JPEG"),
            ("cut.png", png[: len(png) // 2], "damaged PNG"),
            ("empty.png", b"", "it is empty"),
            ("page.jpg", b"<html>", "neither a JPEG nor a PNG"),
            ("huge.png", huge, "30000x30000 pixels, and the limit"),
        ]:
            path = Path("photos/1", name)
            path.write_bytes(contents)
            self.assert_refused(["search", "photos", "-o", "bad"], 1, str(path), cause)
            self.assert_refused(["predict", "run", "photos"], 1, str(path), cause)
            path.unlink()

    def test_slips_are_refused(self):
        self.train("photos")
        np.save("shares.npy", self.images / 255)
        np.save("few.npy", self.labels[:9])
        Path("cut.idx").write_bytes(idx_of(self.images)[:-1])
        shutil.copytree("photos", "splits/train")
        for words, status, phrase in [
            (["predict", "run", "shares.npy"], 1, "scale them as in training"),
            (["predict", "run", "cut.idx"], 1, "cut short"),
            (["search", "images.npy"], 2, "--labels"),
            (["search", "images.npy", "--labels", "few.npy"], 1, "has 9 labels"),
            (["search", "photos", "--labels", "labels.npy"], 2, "IDX or .npy"),
            (["search", "photos/0"], 2, "a directory for each class"),
            (["search", "splits"], 2, "holds a split"),
            (["search", "photos", "--test", "splits/train"], 1, "are training rows"),
            (["search", "shop.csv", "-t", "sold", "--image-shape", "3x3"], 2, "9 columns"),
            (["search", "shop.csv", "-t", "sold", "--image-size", "32"], 2, "has none"),
            (["search", "photos", "--backbone", "shop.csv"], 1, "not a safetensors file"),
            (["search", "photos", "--backbone", "run/model.safetensors"], 1, "plain ResNet"),
        ]:
            self.assert_refused(words, status, phrase)


class Searching(ImageCase):
    def test_bytes_depend_on_neither_threads_nor_pauses(self):
        wide = [
            LAYERS[0],
            {"type": "conv", "units": 48},
            {"type": "conv", "units": 20},
            *LAYERS[1:],
        ]
        pool = {"name": "pool", "candidates": [{"name": "net", "layers": wide}]}
        config = {"generator": pool, "folds": 1, "steps": 4, "batch_size": 40, "force_grow": True}
        Path("small.json").write_text(json.dumps(SMALL | config))
        self.train("photos", "--iterations", "2", "--threads", "1", run="whole")
        self.train("photos", "--threads", "2", run="paused")
        self.train("photos", "--iterations", "2", "--threads", "3", run="paused")
        whole, paused = (Path(run, "model.safetensors").read_bytes() for run in ("whole", "paused"))
        self.assertEqual(whole, paused)

    def test_auto_flips_only_where_that_keeps_the_label(self):
        lit = np.random.default_rng(4).integers(128, size=(80, HEIGHT, WIDTH), dtype=np.uint8)
        lit[self.labels == 0, :, :3] += 100
        lit[self.labels == 1, :, -3:] += 100
        np.save("lit.npy", lit)
        flips = {}
        for data in "lit.npy", "images.npy":
            budget = ("--folds", "1", "--iterations", "2", "--max-flops", "1.5e11")
            self.json("search", data, "--labels", "labels.npy", *budget, "-o", data[:3])
            board = self.json("leaderboard", data[:3], "--subnetworks")
            (network,) = (row for row in board if row["name"] == "t1_convolutions")
            flips[data] = "flip" in network["architecture"]
            self.assertGreater(
                np.mean((self.predict(data, run=data[:3]) > 0.5) == self.labels), 0.9
            )
        self.assertEqual(flips, {"lit.npy": False, "images.npy": True})

    def test_an_image_is_one_input_beside_the_others(self):
        sizes = np.random.default_rng(1).normal(size=80)
        rows = zip(self.paths, sizes, 4 * self.labels + sizes, strict=True)
        lines = "".join(f"{path},{size},{y}\n" for path, size, y in rows)
        Path("mixed.csv").write_text("file,size,y\n" + lines)
        budget = ("--folds", "1", "--iterations", "2", "--max-flops", "3e10")
        rest = ("--increasing", "size", "-o", "run")
        self.json("search", "mixed.csv", "-t", "y", "--image", "file", *budget, *rest)
        self.assertGreater(self.json("evaluate", "run", "mixed.csv")["r2"], 0.9)
        columns = self.json("explain", "run")["columns"]
        self.assertEqual([column["name"] for column in columns], ["file", "size"])

    def test_the_example_plugin_learns(self):
        source = ROOT / "examples/plugins/simple_cnn.c"
        subprocess.run([*CC, "-shared", "-fPIC", f"-I{ROOT}", source, "-o", "cnn.so"], check=True)
        flags = ("--set", "generator.steps=40", "--folds", "1", "--iterations", "1")
        self.json("search", "photos", "--generator", "./cnn.so", *flags, "-o", "run")
        self.assertGreater(self.json("evaluate", "run", "photos")["accuracy"], 0.95)

    def test_exports_agree(self):
        self.train("photos")
        fresh = np.random.default_rng(2).integers(256, size=(20, HEIGHT, WIDTH, 3), dtype=np.uint8)
        np.save("fresh.npy", fresh)
        want = self.predict("fresh.npy")
        self.assertGreater(want.std(), 0.05)
        self.adanet("export", "run", "--format", "onnx", "-o", "model.onnx", "--verify", "photos")
        np.testing.assert_allclose(run_onnx("model.onnx", fresh)[:, 1], want, atol=1e-4)

        class Value(ctypes.Structure):
            _fields_ = [("text", ctypes.c_char_p), ("x", ctypes.c_double), ("p", ctypes.c_char_p)]

        self.adanet("export", "run", "--format", "c", "-o", "model.c", "--verify", "photos")
        strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Werror"]
        subprocess.run([*CC, *strict, "-shared", "-fPIC", "model.c", "-om.so", "-lm"], check=True)
        outputs = (ctypes.c_double * 3)()
        for image, probability in zip(fresh, want, strict=True):
            ctypes.CDLL("./m.so").model_predict(ctypes.byref(Value(p=image.tobytes())), outputs)
            self.assertAlmostEqual(outputs[2], probability, delta=1e-4)


class ResNet:
    """A small one with random weights, which it makes as it first runs, as PyTorch defines it."""

    def __init__(self, sizes, dtype):
        self.sizes, self.dtype, self.tensors = sizes, dtype, {}
        self.draw = np.random.default_rng(3)

    def tensor(self, name, values):
        return self.tensors.setdefault(name, values.astype(self.dtype)).astype(float)

    def conv(self, x, name, norm, units, size, stride):
        shape = (units, x.shape[-1], size, size)
        kernel = self.draw.normal(0, (2 / np.prod(shape[1:])) ** 0.5, shape)
        kernel = self.tensor(f"{name}.weight", kernel)
        x = np.einsum("nyxchw,uchw->nyxu", self.windows(x, size, stride), kernel)
        gain, bias, mean, variance = (
            self.tensor(f"{norm}.{role}", self.draw.uniform(0.5, 1, units))
            for role in ("weight", "bias", "running_mean", "running_var")
        )
        return (x - mean) / np.sqrt(variance + 1e-5) * gain + bias

    @staticmethod
    def windows(x, size, stride):
        x = np.pad(x, [(0, 0), (size // 2,) * 2, (size // 2,) * 2, (0, 0)])
        return np.lib.stride_tricks.sliding_window_view(x, (size, size), (1, 2))[
            :, ::stride, ::stride
        ]

    def block(self, x, name, units, stride):
        y = x
        for i, size in enumerate(self.sizes):
            step = stride if i == self.sizes.index(3) else 1
            y = y.clip(0)
            y = self.conv(y, f"{name}.conv{i + 1}", f"{name}.bn{i + 1}", units, size, step)
        if stride > 1 or units != x.shape[-1]:
            x = self.conv(x, f"{name}.downsample.0", f"{name}.downsample.1", units, 1, stride)
        return (x + y).clip(0)

    def features(self, images):
        x = (images / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        x = self.windows(self.conv(x, "conv1", "bn1", 6, 7, 2).clip(0), 3, 2).max((-2, -1))
        for stage, i in [(1, 0), (2, 0), (2, 1), (3, 0), (4, 0)]:
            x = self.block(x, f"layer{stage}.{i}", 6 * stage, 2 if stage > 1 and i == 0 else 1)
        return x.mean((1, 2))


class Backbones(ImageCase):
    def test_features_are_the_resnets_and_travel_in_the_model(self):
        images = np.repeat(np.repeat(self.images[:, :10], 4, 1), 4, 2)
        np.save("large.npy", images)
        Path("small.json").write_text(Path("tiny.json").read_text())
        flags = ("--labels", "labels.npy", "--backbone", "net.st", "--image-size", "40")
        for net in ResNet([3, 3], np.float32), ResNet([1, 3, 1], np.float16):
            want = net.features(images[:7])
            save_file(net.tensors | {"fc.bias": np.zeros(9)}, "net.st")
            self.train("large.npy", *flags, "--overwrite")
            Path("net.st").unlink()
            self.adanet("export", "run", "--format", "onnx", "-o", "model.onnx")
            nodes = onnx.load("model.onnx").graph.node
            features = next(node.output[0] for node in nodes if node.op_type == "Flatten")
            np.testing.assert_allclose(run_onnx("model.onnx", images[:7], features), want, 0, 1e-4)
            got = self.predict("large.npy")
            self.assertGreater(np.mean((got > 0.5) == self.labels), 0.8)
            np.testing.assert_allclose(run_onnx("model.onnx", images)[:, 1], got, atol=1e-3)
        self.assert_refused(["export", "run", "--format", "c", "-o", "model.c"], 2, "as onnx")
        save_file(net.tensors | {"layer1.0.se.fc1.bias": np.zeros(3)}, "net.st")
        self.assert_refused(["search", "large.npy", *flags], 1, "layer1.0.se.fc1.bias")


if __name__ == "__main__":
    unittest.main()
