"""The release of CrossHair that `guest/crosshair_adapter.py` is written for, and the oldest Python that it runs on."""

CROSSHAIR = "crosshair-tool==0.0.117"
CROSSHAIR_NEEDS = (3, 9)
