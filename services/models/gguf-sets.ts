import { parseGgufShardFilename } from "@huggingface/gguf";

/** The files of one model, in loading order. */
export type GgufSet = [first: string, ...rest: string[]];

/** Image projectors, importance matrices and the `._` files that macOS leaves on removable disks. */
const notModels = [/mmproj[^/]*$/i, /(^|\/)imatrix[^/]*$/i, /\.imatrix\.gguf$/i, /(^|\/)\._/];

/** The first file of each model among `paths`. */
export function firstFiles(paths: string[]): string[] {
  const members = paths.filter((path) => /\.gguf$/i.test(path) && !notModels.some((pattern) => pattern.test(path)));
  return [...new Set(members.map((path) => shardPath(path, 1)))].sort();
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
