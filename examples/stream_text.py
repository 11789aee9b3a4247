"""Learn the topics of a stream of sentences. Stop it at any time; run it again to resume.

Each batch is scored before it is learned, so every score is on unseen text.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer

import linclass

TOPICS = {
    "cooking": "oven flour simmer garlic recipe butter knife roast sauce dough season plate",
    "sailing": "mast anchor harbour tide keel rudder wind crew knot deck chart pitch",
    "music": "chord tempo violin melody choir rhythm drum score wind pitch chart bar",
    "football": "goal referee corner striker league penalty tackle score season pitch bar crew",
}
COMMON_WORDS = "the a of and with after before every long new good day people time very again"
BATCH_SIZE = 50
BATCHES_PER_CHECKPOINT = 5


def read_batch(number):
    """Make up a batch of sentences and their topics. Put your own source here.

    To resume, a source must be able to start at any batch: this one is seeded by the number.
    """
    generator = np.random.default_rng(number)
    topics = generator.choice(list(TOPICS), BATCH_SIZE)
    vocabularies = (f"{TOPICS[topic]} {COMMON_WORDS}".split() for topic in topics)
    return [" ".join(generator.choice(words, 7)) for words in vocabularies], topics


def learn(checkpoint, n_batches):
    # Hashing needs no vocabulary, so the model is the only thing to save.
    vectorizer = HashingVectorizer(n_features=2**16)
    if checkpoint.exists():
        model = linclass.load(checkpoint)
        done = model.samples_seen_[-1] // BATCH_SIZE
        print(f"Resuming from {checkpoint} after batch {done}")
    else:
        model, done = linclass.LogisticSGD(random_state=0), 0

    for number in range(done + 1, n_batches + 1):
        sentences, topics = read_batch(number)
        X = vectorizer.transform(sentences)
        if model.w_initialized:
            print(f"batch {number:>3}: {model.score(X, topics):.0%} correct before learning it")
        model.partial_fit(X, topics, classes=list(TOPICS))
        if number % BATCHES_PER_CHECKPOINT == 0 or number == n_batches:
            model.save(checkpoint)  # atomic: an interruption leaves the last checkpoint whole
    return model


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkpoint", type=Path, default=Path("build/topics.linclass"))
    parser.add_argument("--batches", type=int, default=20, help="the batch to stop after")
    arguments = parser.parse_args()
    arguments.checkpoint.parent.mkdir(parents=True, exist_ok=True)
    learn(arguments.checkpoint, arguments.batches)


if __name__ == "__main__":
    main()
