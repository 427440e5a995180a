/** Hints between the replicas of one cell, this one included. One may be lost, and none holds content. */
export interface Wakeups {
  publish(topic: string, text: string): void;
  /** Returns what ends the subscription. */
  subscribe(topic: string, listen: (text: string) => void): () => void;
}

export function localWakeups(): Wakeups {
  const topics = new Map<string, Set<(text: string) => void>>();
  return {
    publish(topic, text): void {
      for (const listen of [...(topics.get(topic) ?? [])]) listen(text);
    },
    subscribe(topic, listen): () => void {
      const listeners = topics.get(topic) ?? new Set();
      topics.set(topic, listeners.add(listen));
      return () => {
        if (listeners.delete(listen) && listeners.size === 0) topics.delete(topic);
      };
    },
  };
}
