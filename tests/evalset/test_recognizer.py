from headstart.evalset.recognizer import Recognizer


def test_the_cameras_of_pruned_tasks_are_episodes():
    recognizer = Recognizer([], [".", "cam1", "belt.mp4"], "camera")
    paths = ["./cam1/a.jpg", "kept/belt_000005.jpg", "./cam2/a.jpg", "kept/./a.jpg"]
    found = [recognizer.by_episode(path, path) for path in paths]
    assert [leak and leak.episode for leak in found] == ["cam1", "belt.mp4", None, None]
