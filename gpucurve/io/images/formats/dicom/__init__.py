"""DICOM. pydicom reads the headers, because SimpleITK hides what differs from frame to frame."""
