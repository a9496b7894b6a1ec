"""Truth and predictions in, mAP and F1 out."""
