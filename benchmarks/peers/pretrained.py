"""Two pretrained models, in torch on all cores. Each works out what it can of a photograph only once."""

import torch
from PIL.Image import Image
from torch import Tensor
from torch.nn.functional import normalize
from transformers import AutoModelForImageTextToText, AutoProcessor, OwlViTForObjectDetection

SMOLVLM, OWLVIT = "HuggingFaceTB/SmolVLM-256M-Instruct", "google/owlvit-base-patch32"
END, MOST_TOKENS = "<end_of_utterance>", 6


class SmolVlm:
    """Its cache holds the image and the history, so a question costs only its own tokens and its answer's."""

    def __init__(self) -> None:
        self.processor = AutoProcessor.from_pretrained(SMOLVLM, do_image_splitting=False)
        self.model = AutoModelForImageTextToText.from_pretrained(SMOLVLM, dtype=torch.float32)

    @torch.inference_mode()
    def see(self, image: Image) -> None:
        inputs = self.processor(text="<|im_start|>User:<image>", images=[image], return_tensors="pt")
        self.cache, self.unread = self.model(**inputs, use_cache=True, logits_to_keep=1).past_key_values, ""

    @torch.inference_mode()
    def ask(self, question: str) -> str:
        tokenizer, answer = self.processor.tokenizer, []
        prompt = f"{self.unread}{question}\nGive a very brief answer.{END}\nAssistant:"
        tokens, self.unread = tokenizer.encode(prompt, add_special_tokens=False), f".{END}\nUser: "
        while len(answer) < MOST_TOKENS:
            logits = self.model(torch.tensor([tokens]), cache=self.cache, logits_to_keep=1).logits
            tokens = [int(logits.argmax())]
            if tokenizer.decode(tokens) in (".", END):
                break
            answer += tokens
        return tokenizer.decode(answer).strip()


class OwlVit:
    """Leaves only the text encoder and one product to each description."""

    def __init__(self) -> None:
        self.processor = AutoProcessor.from_pretrained(OWLVIT)
        self.model = OwlViTForObjectDetection.from_pretrained(OWLVIT)

    @torch.inference_mode()
    def see(self, image: Image) -> None:
        grid, _ = self.model.image_embedder(self.processor(images=image, return_tensors="pt").pixel_values)
        patches, head = grid.flatten(1, 2), self.model.class_head
        centres, sizes = self.model.box_predictor(patches, grid)[0].split(2, -1)
        self.boxes = torch.cat([centres - sizes / 2, centres + sizes / 2], -1)  # [patches, 4], from 0 to 1
        self.looks = normalize(head.dense0(patches[0]), dim=-1)
        self.shift, self.scale = head.logit_shift(patches[0]), head.elu(head.logit_scale(patches[0])) + 1

    @torch.inference_mode()
    def find(self, description: str) -> list[float]:
        tokens = self.processor.tokenizer(description, truncation=True, max_length=16, return_tensors="pt")
        query: Tensor = normalize(self.model.owlvit.get_text_features(**tokens).pooler_output, dim=-1)
        return self.boxes[((self.looks @ query.T + self.shift) * self.scale).argmax()].tolist()
