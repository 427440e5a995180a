// Usage: npx tsx tools/vectors/main.ts MODEL.gguf test/vectors/NAME.json
import { getLlama } from "node-llama-cpp";
import { mean, measureAgreement } from "./agreement.ts";

const [modelPath, vectorsPath] = process.argv.slice(2);
if (!modelPath || !vectorsPath) throw new Error("Give a GGUF file and a file of vectors.");

const llama = await getLlama({ build: "never", maxThreads: 1 });
const { texts, tokenisedOtherwise, nextTokens, cosines } = await measureAgreement(llama, modelPath, vectorsPath);
await llama.dispose();

console.log(
  `Same tokens: ${texts - tokenisedOtherwise.length} of ${texts}; others: ${JSON.stringify(tokenisedOtherwise)}`,
);
if (nextTokens.length > 0) {
  const others = nextTokens.filter((result) => !result.sameTop).map((result) => result.text);
  const distances = nextTokens.map((result) => result.distance);
  console.log(
    `Same top token: ${nextTokens.length - others.length} of ${nextTokens.length}; others: ${JSON.stringify(others)}`,
  );
  console.log(`Distance: mean ${mean(distances).toFixed(4)}, worst ${Math.max(...distances).toFixed(4)}`);
}
if (cosines.length > 0)
  console.log(`Cosine: mean ${mean(cosines).toFixed(5)}, worst ${Math.min(...cosines).toFixed(5)}`);
