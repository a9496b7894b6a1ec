import json

import pytest

from headstart.errors import InputError

FIRST = ["cam1/frame_0.jpg", "cam2/frame_0.jpg"]
WITH_SEVEN = ["cam1/frame_0.jpg", "cam1/frame_7.jpg", "cam2/frame_0.jpg"]


def saved(path, content):
    path.write_text(json.dumps(content))
    return path


def regions(field, *names):
    return [{"result": [{"type": field, "value": {field: list(names)}}]}]


@pytest.mark.parametrize(
    "content",
    [
        b"cam1/frame_7.jpg",
        b"\xef\xbb\xbf# rare\r\n\r\n  .\\CAM1\\frame_7.JPG \r\n",
        "cam1/frame_7.jpg\r\n".encode("utf-16"),
        b'camera;path\ncam2;"cam1/frame_7.jpg"\n',
        b"D:\\recorder\\cam1\\frame_7.jpg",
        b"still/cam1/frame_7",
        b'["cam2/frame_0.jpg", "cam1/frame_7.jpg"]',
    ],
)
def test_a_keep_list_is_honoured_however_it_was_saved(still, prune, tmp_path, content):
    (tmp_path / "keep.txt").write_bytes(content)
    assert prune(still, "--keep", tmp_path / "keep.txt")["kept"] == WITH_SEVEN


def test_entries_that_fit_no_frame_are_never_passed_over(still, prune, tmp_path):
    (tmp_path / "keep.txt").write_text("cam3/frame_7.jpg\n")
    with pytest.raises(InputError, match=r"names no frame.*cam3/frame_7"):
        prune(still, "--keep", tmp_path / "keep.txt")
    (tmp_path / "keep.txt").write_text("cam3/frame_7.jpg\ncam1/frame_7.jpg\n")
    assert "cam3/frame_7.jpg" in prune(still, "--keep", tmp_path / "keep.txt")["warnings"][0]


@pytest.mark.parametrize(
    "address",
    [
        "/data/local-files/?d=plant%20A/cam1/frame_7.jpg",
        "https://example.com/b/cam1/frame_7.jpg?signature=1",
        "s3://bucket/cam1/frame_7.jpg",
        "/data/upload/3/0a1b2c3d-99aabbcc-cam1__frame_7.jpg",
    ],
)
def test_a_rare_class_in_label_studio_predictions_stays(still, prune, tmp_path, address):
    tasks = [
        {"data": {"image": f"cam2/frame_{n}.jpg"}, "annotations": regions("choices", "fine")}
        for n in range(12)
    ]
    tasks.append({"data": {"image": address}, "predictions": regions("polygonlabels", "crack")})
    labels = saved(tmp_path / "labels.json", tasks)
    manifest = prune(still, "--labels", labels)
    assert manifest["kept"] == WITH_SEVEN
    assert manifest["classes"] == [
        {"name": "crack", "rare": True, "before": 1, "after": 1},
        {"name": "fine", "rare": False, "before": 12, "after": 1},
    ]
    assert len(prune(still, "--labels", labels, "--rare", "fine")["kept"]) == 14
    with pytest.raises(InputError, match="It has crack, fine"):
        prune(still, "--labels", labels, "--rare", "crak")


def test_coco_labels_and_results(still, prune, tmp_path):
    dataset = {
        "images": [
            {"id": 1, "file_name": "images/cam1/frame_7.jpg"},
            {"id": 2, "file_name": "frame_9.jpg"},
        ],
        "categories": [{"id": 5, "name": "crack"}],
        "annotations": [{"image_id": 1, "category_id": 5}],
    }
    labels = saved(tmp_path / "coco.json", dataset)
    results = saved(tmp_path / "results.json", [{"image_id": "2", "category_id": 5, "score": 0.6}])
    assert prune(still, "--labels", labels)["kept"] == WITH_SEVEN
    both = prune(still, "--labels", results, "--labels", labels)
    assert set(both["kept"]) == {*WITH_SEVEN, "cam1/frame_9.jpg", "cam2/frame_9.jpg"}
    assert "several folders" in both["warnings"][0]
    with pytest.raises(InputError, match="COCO result list"):
        prune(still, "--labels", results)


def coco_scores(folder, scores):
    dataset = {
        "images": [{"id": n, "file_name": f"cam1/frame_{n}.jpg"} for n in scores],
        "categories": [{"id": 1, "name": "crack"}],
    }
    results = [{"image_id": n, "category_id": 1, "score": score} for n, score in scores.items()]
    return "--labels", saved(folder / "a.json", dataset), "--labels", saved(folder / "b", results)


def scored(score):
    return [{"result": [{"value": {"rectanglelabels": ["crack"]}, "score": score}]}]


def label_studio_scores(folder, scores):
    tasks = [
        {"data": {"image": f"cam1/frame_{n}.jpg"}, "predictions": scored(score)}
        for n, score in scores.items()
    ]
    return "--labels", saved(folder / "a.json", tasks)


@pytest.mark.parametrize("labels", [coco_scores, label_studio_scores])
@pytest.mark.parametrize("enough", [0.5, None])
def test_an_unsure_prediction_protects_no_frame(still, prune, tmp_path, labels, enough):
    arguments = still, *labels(tmp_path, {3: 0.02, 7: enough})
    manifest = prune(*arguments)
    assert manifest["kept"] == WITH_SEVEN
    assert "below 0.5 are left out, on 1 frame" in manifest["warnings"][0]
    everything = prune(*arguments, "--confidence-threshold", 0)
    assert set(everything["kept"]) == {*WITH_SEVEN, "cam1/frame_3.jpg"}
    assert everything["warnings"] == []


@pytest.mark.parametrize("labels", [coco_scores, label_studio_scores])
def test_a_file_of_only_unsure_predictions_is_not_called_empty(still, prune, tmp_path, labels):
    arguments = still, *labels(tmp_path, {3: 0.02})
    assert prune(*arguments)["kept"] == FIRST
    with pytest.raises(InputError, match="Lower --confidence-threshold"):
        prune(*arguments, "--rare", "crack")


def test_a_label_counts_whatever_score_its_prelabel_had(still, prune, tmp_path):
    tasks = [{"data": {"image": "cam1/frame_7.jpg"}, "annotations": scored(0.02)}]
    assert prune(still, "--labels", saved(tmp_path / "a.json", tasks))["kept"] == WITH_SEVEN


@pytest.mark.parametrize("content", [[], {}, [1], [{"data": {}}], [{"annotations": [7]}]])
def test_a_label_file_with_no_classes_is_refused(still, prune, tmp_path, content):
    with pytest.raises(InputError, match=r"labels\.json"):
        prune(still, "--labels", saved(tmp_path / "labels.json", content))


def test_held_out_frames_are_not_pruned_stand_for_nothing_and_are_not_written(
    still, prune, tmp_path
):
    (tmp_path / "held.txt").write_text("cam1/frame_0.jpg\n")
    manifest = prune(
        *(still, "--held-out", still / "cam2", "--held-out", tmp_path / "held.txt"),
        *("--keep", "cam2/frame_3.jpg", "--output", tmp_path / "out"),
    )
    assert (manifest["summary"]["held_out"], len(manifest["kept"])) == (13, 14)
    assert manifest["frames"]["cam1/frame_9.jpg"]["stand_in"] == "cam1/frame_1.jpg"
    assert list((tmp_path / "out").rglob("*.jpg")) == [tmp_path / "out/cam1/frame_1.jpg"]


def test_a_folder_of_copies_names_held_out_frames(still, prune, tmp_path):
    (tmp_path / "test/cam1").mkdir(parents=True)
    (tmp_path / "test/cam1/frame_7.jpg").write_bytes((still / "cam1/frame_7.jpg").read_bytes())
    frames = prune(still, "--held-out", tmp_path / "test")["frames"]
    assert [path for path in frames if frames[path]["held_out"]] == ["cam1/frame_7.jpg"]


def test_a_misspelt_decision_is_refused(still, prune, tmp_path):
    with pytest.raises(InputError, match="restored"):
        prune(still, "--decisions", saved(tmp_path / "d.json", {"restored": FIRST}))
