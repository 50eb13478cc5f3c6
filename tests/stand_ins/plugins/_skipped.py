raise AssertionError("A file whose name starts with _ is never read.")
__spec__ = {"torch.matmul": "Missing"}
