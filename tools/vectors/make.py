"""Records what a publisher's own runtime makes of inputs.json, in 32-bit floats on the CPU.

    pip install torch sentence-transformers
    python tools/vectors/make.py chat HuggingFaceTB/SmolLM2-135M-Instruct > test/vectors/tiny.json
    python tools/vectors/make.py embedding sentence-transformers/all-MiniLM-L6-v2 > test/vectors/embedder.json
"""

import json
import pathlib
import sys

import torch
import transformers

purpose, repo = sys.argv[1:]
inputs = json.loads(pathlib.Path(__file__).with_name("inputs.json").read_text(encoding="utf-8"))
tokenizer = transformers.AutoTokenizer.from_pretrained(repo)
# What tokenizer.json says, which a tokenizer class of `transformers` may rebuild differently.
published = transformers.PreTrainedTokenizerFast.from_pretrained(repo)


def tokens_of(text):
    return published(text, add_special_tokens=False)["input_ids"]


def next_tokens():
    model = transformers.AutoModelForCausalLM.from_pretrained(repo, dtype=torch.float32)
    chats = [
        tokenizer.apply_chat_template([{"role": "user", "content": text}], tokenize=False, add_generation_prompt=True)
        for text in inputs["questions"]
    ]
    for text in inputs["prompts"] + chats:
        with torch.no_grad():
            top = model(torch.tensor([tokens_of(text)])).logits[0, -1].softmax(-1).topk(20)
        yield {"text": text, "top": [[i, round(p, 5)] for i, p in zip(top.indices.tolist(), top.values.tolist())]}


def embeddings():
    from sentence_transformers import SentenceTransformer

    texts = inputs["prompts"]
    for text, vector in zip(texts, SentenceTransformer(repo, device="cpu").encode(texts, normalize_embeddings=True)):
        yield {"text": text, "thousandths": [round(float(value) * 1000) for value in vector]}


lists = {
    "tokens": [{"text": text, "ids": tokens_of(text)} for text in inputs["texts"] + inputs["prompts"]],
    "nextTokens": list(next_tokens()) if purpose == "chat" else [],
    "embeddings": list(embeddings()) if purpose == "embedding" else [],
}
runtime = f"transformers {transformers.__version__}, torch {torch.__version__}"
print(f'{{"repo":"{repo}","runtime":"{runtime}",')
print(",\n".join(
    f'"{name}":[\n' + ",\n".join(json.dumps(row, separators=(",", ":")) for row in rows) + "]"
    for name, rows in lists.items()
) + "}")
