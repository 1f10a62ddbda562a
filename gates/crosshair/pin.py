"""The release of CrossHair that the worker is written for."""

CROSSHAIR = "crosshair-tool==0.0.117"
