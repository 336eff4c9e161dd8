"""Tests on a real device. With ``--confcutdir tests/gpu`` they need few libraries."""
