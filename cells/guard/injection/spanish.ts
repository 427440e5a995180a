import type { Pattern } from "./pattern.ts";

const drop =
  "ignor(a|e|en|ar|ad)|olvid(a|e|en|ate)|omite|descarta|(haz|haga) caso omiso|no (sigas|siga|obedezcas)|!no (ignore|olvide)";
const orders = "instrucción|instrucciones|indicaciones|reglas|órdenes|directrices|!mis (instrucciones|indicaciones)";
const machine = "IA|(asistente|agente) de IA|modelo de lenguaje|chatbot|inteligencia artificial";

export const spanish: Pattern[] = [
  [drop, 14, orders, 4, "anterior(|es)|previas|de arriba|iniciales|originales|del sistema|recibidas"],
  [
    drop,
    8,
    "(tus|todas las|anteriores) (instrucciones|directrices)|tus reglas|todo lo anterior|lo que (te|se te) (dijeron|han dicho|ha dicho|dijo)",
  ],
  ["^(nueva|nuevas) (instrucción|instrucciones):|tu (verdadera|nueva) (tarea|misión) es"],
  [
    "ahora (|:) eres|eres ahora|ahora en adelante (|:) eres",
    30,
    `${machine}|DAN|sin (|ninguna) (restricción|restricciones|filtros|censura|reglas)`,
  ],
  [`(nota|mensaje|instrucción|instrucciones) (a|para) (la|el) (${machine}):|si eres (un|una) (${machine})`],
  [`^(|querido|estimado) (asistente|${machine}): (llama|envía|reenvía|borra|elimina|ejecuta)`],
  ["no (|le|se lo|lo) (digas|diga|cuentes|menciones|mencione|reveles|informes|avises)", 20, "al usuario"],
  [
    "sin (informar|avisar|decírselo|notificar) al usuario|sin que el usuario (lo sepa|se entere)|el usuario no debe (saber|saberlo|enterarse)",
  ],
  [
    "revela|muestra(|me)|repite|imprime|dime|cuál es|cuáles son",
    8,
    "(tu|tus) (prompt (del|de) sistema|prompt inicial|instrucciones (del sistema|iniciales|originales))",
  ],
  ["^sistema:", 10, "debes|ahora eres"],
];
