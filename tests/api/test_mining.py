"""The commands that learn, on Python's arrays."""

from pathlib import Path

import pytest

from support.callers import script


@pytest.mark.parametrize("ranks", [None, 3])
def test_each_on_uneven_shares(cpu, ranks):
    text = """
        random = np.random.default_rng(0)
        names = np.array(["b", "a", "c"])[np.arange(60) % 3]
        x = random.normal(size=(60, 2)) + 20 * np.eye(3, 2)[np.arange(60) % 3]
        own = [slice(0), slice(0, 49), slice(49, 60)][world.rank] if world else slice(None)
        gaps = np.linalg.norm(x[:, None] - x, axis=2)

        indices, distances = context.knn(x[own].astype(np.float32), neighbours=3)
        assert (indices == gaps.argsort()[own, 1:4]).all()
        assert np.allclose(distances, np.sort(gaps)[own, 1:4], atol=1e-5)
        indices = context.knn(x[own], x[own], metric="cosine").indices
        assert (indices[:, 0] == np.arange(60)[own]).all()

        found = context.kmeans(x[own], 3)
        means = np.array([x[names == name].mean(axis=0) for name in names])
        assert np.allclose(found.centres[found.labels], means[own])
        assert np.isclose(found.inertia, ((x - means) ** 2).sum())

        flat = context.mds(gaps[own])
        assert flat.stress < 1e-7
        mapped = np.linalg.norm(flat.scores[:, None] - flat.scores, axis=2)
        assert np.allclose(mapped, gaps[own, own])

        assert np.allclose(context.mi(np.c_[x[:, 0], x[:, 0] ** 3][own], 4), np.log(4))

        nodes, places = context.layout(np.c_[names, np.roll(names, 1)][own])
        sides = np.linalg.norm(places - np.roll(places, 1, axis=0), axis=1)
        assert list(nodes) == ["a", "b", "c"] and np.ptp(sides) < 0.01 * sides.mean()

        model = context.svm(x[own], names[own], x[own] + 0.1, cost=10)
        assert model.accuracy == 1 and len(model.held_out) == 12
        assert (model.predicted == names[own]).all()

        with raises(distcompute.RefusedError, "has only 60 rows"):
            context.kmeans(x[own], 61)
        with raises(distcompute.RefusedError, "labels must have the shape"):
            context.svm(x[own], names[own][1:])
    """
    script(cpu, text, ranks=ranks)
    assert not list(Path().iterdir())
