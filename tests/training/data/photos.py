"""Drawn photos for the tests of the survey."""

import cv2
import numpy as np

from training.data.image_survey import survey_images
from training.settings import Settings

WIDTH, HEIGHT = 200, 160


def survey(frames, known_good=(), **settings):
    return survey_images(frames, Settings.resolve(size=176, **settings), 8, known_good)


def moved(image, angle=0, shift=(0, 0)):
    height, width = image.shape[:2]
    motion = cv2.getRotationMatrix2D((width / 2, height / 2), angle, 1)
    motion[:, 2] += np.multiply(shift, (width, height))
    return cv2.warpAffine(image, motion, (width, height), borderMode=cv2.BORDER_REFLECT)


def grain(random, strength=40):
    return cv2.GaussianBlur(random.normal(0, strength, (HEIGHT, WIDTH)), (0, 0), 1.5)


def photo(random, scene):
    return (scene + grain(random, 25)).clip(0, 255).astype(np.uint8)


def key(random, angle=0, shift=(0, 0)):
    """A part with no symmetry. Two of them differ only in their grain."""
    scene = np.full((HEIGHT, WIDTH), 60, np.uint8)
    cv2.circle(scene, (70, 80), 18, 190, 8)
    cv2.rectangle(scene, (88, 76), (148, 84), 190, -1)
    cv2.rectangle(scene, (128, 84), (142, 102), 190, -1)
    return photo(random, moved(scene, angle, shift))


def keys(count):
    random = np.random.default_rng(0)
    return [key(random) for _ in range(count)]
