import { parseGgufShardFilename } from "@huggingface/gguf";

/** The files of one model, in loading order. */
export type GgufSet = [first: string, ...rest: string[]];

/** The first file of each model among `paths`. Projectors and importance matrices are GGUF files, but not models. */
export function firstFiles(paths: string[]): string[] {
  const firsts = paths
    .filter(
      (path) => /\.gguf$/i.test(path) && !/(^|[/._-])mmproj|(^|[/.])imatrix\.gguf$|(^|\/)imatrix|(^|\/)\._/i.test(path),
    )
    .map((path) => shardPath(path, 1));
  return [...new Set(firsts)].sort();
}

/** Every file of the model that `member` belongs to. Throws if one is not among `paths`. */
export function setOf(member: string, paths: string[]): GgufSet {
  const total = Number(parseGgufShardFilename(member)?.total ?? 1);
  const set: GgufSet = [shardPath(member, 1)];
  for (let number = 2; number <= total; number++) set.push(shardPath(member, number));
  const missing = set.find((path) => !paths.includes(path));
  if (missing) throw new Error(`${missing} is missing: the model is split over ${total} files.`);
  return set;
}

function shardPath(member: string, number: number): string {
  const shard = parseGgufShardFilename(member);
  return shard ? `${shard.prefix}-${String(number).padStart(5, "0")}-of-${shard.total}.gguf` : member;
}
