"""What runs inside the case process. Only these modules import torch."""
