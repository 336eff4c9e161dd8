import numpy as np


def assert_same_study(got, expected):
    for name, array in vars(expected.record.counts).items():
        np.testing.assert_array_equal(getattr(got.record.counts, name), array, err_msg=name)
    assert got.summary() == expected.summary()


def assert_same_dataset(got, expected):
    for name, value in vars(expected).items():
        np.testing.assert_equal(getattr(got, name), value, err_msg=name)
