"""A pretrained network's embeddings, as the features of regions. PyTorch is imported on use."""
