import type { ValueKind } from "../kinds.ts";

/**
 * What a word says about a number after it. A `subject` such as "patient" labels a record when a `number` word or a
 * colon goes with it, a `contact` verb hints at a phone, and a `filler` says nothing.
 */
export type Role = ValueKind | "subject" | "number" | "contact" | "postcode" | "filler";

/** In lower case without accents. `_` joins two words; a closing `*` stands for any ending. */
const wordsByRole: [Role, string][] = [
  [
    "PHONE",
    `tel tels telf telef tlf tlfn tlfno tfn tfno tfo tlm phone phones ph telephon* telefon* telefoon* telefax* fax faxnummer
    mobile mobil mobilnummer mobiltelefon mobilfunk* mobiel* mob movil celular cell cellphone cellulare portable handy
    handynummer festnetz* rufnummer durchwahl fon gsm whatsapp sms landline hotline helpline msisdn komork* kom telemovel
    puh puhelin* mobilni`,
  ],
  [
    "contact",
    `call called calling dial ring reach reached text_me my_number meine_nummer mon_numero mi_numero mio_numero mijn_nummer moj_numer
    contact* kontakt* answering messages desk office home
    work direct voice registered anruf* ruf rufen ruckruf* erreich* appel appelez appeler rappel* joindre joignable fixe llam*
    fijo chiam* contatt* recapito zadzwon* dzwon* bel bellen bereikbaar ligue ligar contato`,
  ],
  [
    "BIRTH_DATE",
    `born birth birthday birthdate dateofbirth dob bday o_b geb geboren* geburtsdatum geburtstag gebdat* naissance nee nes_le
    ne_le ne_en ne_a ddn nacimiento nacido nacida nacio naci nac fnac cumpleanos nascita nato nata nascimento nascido
    nascida nasceu urodz* urodzin ur geboorte* fodd fodt fodelsedatum fodselsdato syntymaaika narozen* naroden*
    nasterii nascut* szulet*`,
  ],
  ["CREDENTIAL", "pin cvv cvc geheimzahl"],
  ["IBAN", "iban nrb rib ccc"],
  [
    "CARD",
    `card cards creditcard cardnumber cc ccn visa mastercard amex maestro kreditkarte* karte carte tarjeta carta
    cartao karta karty karcie kaart kortnummer`,
  ],
  [
    "NATIONAL_ID",
    `ssn ssns itin ein tin sin social_security national_insurance national_id nino ni nhs utr medicare medicaid taxpayer
    tax_id tax_number tax_identification tax_no taxid passport* identity_card id_card identity_number driver_license
    s_license s_licence drivers_license drivers_licence driver_licence driving_licence driving_license dl dln pps ppsn
    steuer_id steuerid* steuernummer steuernr steuer_nr steuerliche idnr identifikationsnummer kvnr krankenversich*
    versichertennummer versichertennr versicherten_nr sozialversich* rentenversich* svnr sv_nummer sv_nr ausweis*
    personalausweis* reisepass* passnummer pass_nr fuhrerschein* ahv avs nir insee secu securite_sociale carte_vitale spi
    numero_fiscal identifiant_fiscal passeport* cni d_identite de_conduire de_sejour niss registre_national dni nie nif cif
    nss nass naf nuss seguridad_social pasaporte* de_identidad de_conducir tarjeta_sanitaria cedula curp pesel nip regon podatkow* dow_os
    dowod dowodu dowodem osobist* paszport* jazdy tozsamosci codice_fiscale cf partita_iva passaporto patente d_identita
    tessera_sanitaria bsn burgerservice* sofinummer rijksregister* paspoort* rijbewijs* contribuinte de_cidadao passaporte
    de_conducao cpf utente personnummer samordningsnummer fodselsnummer cpr henkilotunnus hetu rodne_cislo cnp oib egn amka`,
  ],
  [
    "RECORD",
    `mrn nhc cipa cip ncol episodio ipp nda aktenzeichen az geschaftszeichen kdnr kd_nr matricule matricola npi rpps pwz
    sygn sygnatura sort_code`,
  ],
  [
    "subject",
    `patient* case customer client account acct policy licence license member membership employee staff student record
    chart claim insurance insured subscriber beneficiary medical hospital admission encounter badge personnel routing
    contract matter docket identification kunde kunden* fall konto* police policen* versicher* mitglied* personal
    mitarbeiter* matrikel* akte akten vertrag* schaden* mandant* dossier compte assure adherent contrat sinistre
    allocataire abonne requete affaire permis paciente historia historial expediente cliente cuenta poliza afiliado
    afiliacion asegurado socio colegiado col empleado licencia caso contrato paziente pratica conto polizza cartella
    tessera pacjent* klient* konta rachun* polis* spraw* umow* pracownik* ubezpiecz* dokument* klant* rekening* zaak* lid
    processo conta apolice kund`,
  ],
  [
    "number",
    "number numbers num nbr no nos nr n id ids ref reference nummer numero numer numeru identifier identifiant code codigo codice cislo",
  ],
  ["postcode", "zip zipcode postcode postal plz postleitzahl cp cap pocztowy"],
  [
    "filler",
    `is was are be s my his her your our their the a an me us at on to of as under with new current ist lautet war die
    der das mein meine mich uns unter am den im in est le la les l d de du mon ma au moi nous es el mi su al del con en
    il e mio di da do o meu jest to moj pod na w z i r dnia dn roku seria serii het mijn van op ar date datum fecha data`,
  ],
];

/** Cues that are also everyday words or units in some language. They count in capitals, or as a field's name. */
export const ambiguousCues = new Set(
  "sin ein tin ni nie nino pin dl cf az pps spi avs naf nda rib ph cip patente cap nac".split(" "),
);

const stemKeyLength = 4;
const words = new Map<string, Role>();
const stems = new Map<string, [string, Role][]>();
for (const [role, list] of wordsByRole) {
  for (const word of list.split(/\s+/)) {
    const key = word.slice(0, stemKeyLength);
    if (word.endsWith("*")) stems.set(key, [...(stems.get(key) ?? []), [word.slice(0, -1), role]]);
    else words.set(word, role);
  }
}

/** German and its neighbours write "customer number" as one word, and so do many form keys. */
export const numberEnding = /(?<=...)(?:nummer|number|nr|no|id)$/;

export function roleOf(word: string): Role | undefined {
  return (
    words.get(word) ??
    stems.get(word.slice(0, stemKeyLength))?.find(([stem]) => word.startsWith(stem))?.[1] ??
    (numberEnding.test(word) ? compoundRole(word.replace(numberEnding, "")) : undefined)
  );
}

export function roleOfPair(first: string, second: string): Role | undefined {
  return words.get(`${first}_${second}`);
}

function compoundRole(head: string): Role | undefined {
  const role = words.get(head) ?? words.get(head.replace(/[sn]$/, ""));
  return role === "filler" ? undefined : role;
}

export function plainWord(word: string): string {
  const lower = word.toLowerCase();
  if (!/[^a-z]/.test(lower)) return lower;
  return lower
    .replaceAll("ł", "l")
    .replaceAll("ø", "o")
    .normalize("NFD")
    .replace(/[\u0300-\u036fºª]/g, "");
}
