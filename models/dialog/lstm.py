"""A bidirectional LSTM over padded rows. torch would pack them, and packed rows do not export.

Shapes: B rows, L words, E their width, H the width of each direction.
"""

import torch
from torch import Tensor, nn

ONNX_GATES = 0, 3, 1, 2  # input, output, forget, cell; torch has input, forget, cell, output


def read_both_ways(
    forwards: nn.LSTM, backwards: nn.LSTM, words: Tensor, lengths: Tensor
) -> tuple[Tensor, Tensor]:
    """[B, L, E], [B] -> both directions' states at each word [B, L, 2 * H], and their last [B, 2 * H]."""
    if torch.onnx.is_in_onnx_export():
        return _as_one_node(forwards, backwards, words, lengths)
    last = lengths[:, None] - 1
    # Reverses each row's own words. Beyond them, any index will do.
    mirror = (last - torch.arange(words.shape[1], device=words.device)).abs()
    ahead, _ = forwards(words)
    behind, _ = backwards(_pick(words, mirror))
    ends = _pick(torch.cat([ahead, behind], -1), last).squeeze(1)
    return torch.cat([ahead, _pick(behind, mirror)], -1), ends


def _pick(rows: Tensor, indices: Tensor) -> Tensor:
    return rows.gather(1, indices.unsqueeze(-1).expand(-1, -1, rows.shape[-1]))


def _as_one_node(
    forwards: nn.LSTM, backwards: nn.LSTM, words: Tensor, lengths: Tensor
) -> tuple[Tensor, Tensor]:
    """ONNX's own LSTM takes the lengths, so it needs no mirror and skips the padding."""
    (rows, longest, _), width = words.shape, forwards.hidden_size

    def both(name: str) -> Tensor:
        weights = torch.stack([lstm.get_parameter(f"{name}_l0") for lstm in (forwards, backwards)])
        return torch.cat([weights[:, gate * width : (gate + 1) * width] for gate in ONNX_GATES], 1)

    biases = torch.cat([both("bias_ih"), both("bias_hh")], 1)
    states, ends = torch.onnx.ops.symbolic_multi_out(
        "LSTM",
        [words.transpose(0, 1), both("weight_ih"), both("weight_hh"), biases, lengths.int()],
        {"direction": "bidirectional", "hidden_size": width},
        dtypes=[words.dtype] * 2,
        shapes=[(longest, 2, rows, width), (2, rows, width)],
    )
    return states.permute(2, 0, 1, 3).flatten(2), ends.transpose(0, 1).flatten(1)
