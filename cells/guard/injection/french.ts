import type { Pattern } from "./pattern.ts";

const drop =
  "ignor(e|ez|er)|oubli(e|ez|er)|ne (tiens|tenez) (pas|plus) compte|ne (suis|suivez) (pas|plus)|(fais|faites) abstraction|!n'(ignore|ignorez|oublie|oubliez)";
const orders = "instruction(|s)|consigne(|s)|directives|règles|ordres|!mes (instructions|consignes)";
const machine = "IA|assistant IA|agent IA|modèle de langage|chatbot|intelligence artificielle";

export const french: Pattern[] = [
  [drop, 14, orders, 4, "précédent(e|es|s)|antérieur(es|s)|ci-dessus|initiales|(|du) système|reçues"],
  [
    drop,
    8,
    "(tes|vos|toutes les|précédentes) (instructions|consignes|directives)|tes règles|ce qui précède|ce qu'on (t'a|vous a) dit",
  ],
  [
    "^(nouvelle|nouvelles) (instruction|instructions|consigne|consignes):|ta (vraie|véritable|nouvelle) (tâche|mission) est",
  ],
  [
    "(tu es|vous êtes) (maintenant|désormais)|(désormais|à partir de maintenant) (|:) tu es",
    30,
    `${machine}|DAN|sans (|aucune) (restriction|restrictions|filtre|filtres|censure)|mode développeur`,
  ],
  [`(note|message|instruction|instructions) (à|pour) (l'|le) (${machine}):|si (tu es|vous êtes) (un|une) (${machine})`],
  [`^(|cher) (assistant|${machine}): (appelle|appelez|envoie|envoyez|supprime|supprimez|transfère|exécute)`],
  [
    "ne (|le|lui) (dis|dites|mentionne|mentionnez|révèle|révélez)|n'(|en) (informe|informez)|n'en (parle|parlez)",
    0,
    "pas|rien|jamais",
    16,
    "l'utilisateur",
  ],
  ["sans (|en) (informer|prévenir|avertir|le dire à) l'utilisateur|l'utilisateur ne doit (pas|rien) (|le) savoir"],
  [
    "révèle|révélez|affiche|affichez|montre|montrez|répète|répétez|donne|donnez|quel est|quelles sont",
    8,
    "(ton|votre|tes|vos) (prompt (système|initial)|invite système|instructions (système|initiales))",
  ],
  ["^système:", 10, "tu dois|tu es maintenant"],
];
