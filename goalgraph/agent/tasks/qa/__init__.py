"""Multi-hop question answering, on HotpotQA and MuSiQue."""
