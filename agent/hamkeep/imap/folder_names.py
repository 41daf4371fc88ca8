"""What servers and clients call their folders, in lower case and most usual first."""

from hamkeep.terms import Role

_OUTGOING = """
    outbox, postausgang, boîte d'envoi, bandeja de salida, posta in uscita, caixa de saída, postvak uit,
    utkorg, utkorgen, utboks, udbakke, skrzynka nadawcza, исходящие, 送信トレイ, 发件箱, templates
"""
_NAMES = {
    Role.SPAM: """
        junk, spam, junk email, junk e-mail, junk mail, junkmail, bulk mail, bulk, junk-e-mail,
        junk-mail, spamverdacht, unerwünscht, indésirables, indésirable, courrier indésirable, pourriel,
        pourriels, correo no deseado, no deseado, correo basura, posta indesiderata, indesiderata,
        lixo eletrônico, lixo eletrónico, lixo electrónico, ongewenste e-mail, ongewenst, skräppost,
        søppelpost, uønsket e-post, uønsket mail, uønsket post, roskaposti, wiadomości-śmieci,
        niechciane, nevyžádaná pošta, nevyžiadaná pošta, levélszemét, önemsiz e-posta, gereksiz,
        istenmeyen, ανεπιθύμητα, ανεπιθύμητη αλληλογραφία, спам, нежелательная почта, небажана пошта,
        דואר זבל, 迷惑メール, 垃圾邮件, 垃圾郵件, 스팸, 스팸메일함, 스팸편지함, 정크 메일
    """,
    Role.UNSURE: "unsure",
    Role.TRASH: """
        trash, deleted items, deleted messages, deleted, bin, wastebasket, papierkorb, gelöscht,
        gelöschte elemente, gelöschte objekte, corbeille, éléments supprimés, papelera,
        elementos eliminados, cestino, posta eliminata, lixeira, lixo, itens excluídos, itens eliminados,
        prullenbak, prullenmand, verwijderde items, papperskorg, papperskorgen, borttaget,
        borttagna objekt, papirkurv, slettet post, slettede elementer, roskakori, poistetut, kosz,
        elementy usunięte, koš, odstraněná pošta, kuka, törölt elemek, çöp kutusu, silinmiş öğeler,
        διαγραμμένα, корзина, удаленные, удалённые, кошик, ゴミ箱, ごみ箱, 削除済みアイテム, 已删除,
        已删除邮件, 垃圾桶, 刪除的郵件, 휴지통, 지운 편지함
    """,
    Role.SENT: """
        sent, sent items, sent messages, sent mail, sent-mail, gesendet, gesendete elemente,
        gesendete objekte, envoyés, éléments envoyés, messages envoyés, enviados, enviadas,
        elementos enviados, itens enviados, inviata, inviati, posta inviata, verzonden, verzonden items,
        skickat, skickade objekt, sendt, sendt post, sendte elementer, lähetetyt, wysłane,
        elementy wysłane, odeslané, odeslaná pošta, elküldött elemek, gönderilmiş öğeler, απεσταλμένα,
        отправленные, надіслані, 送信済み, 送信済みアイテム, 已发送, 已发送邮件, 寄件備份, 보낸 편지함,
        보낸편지함
    """,
    Role.DRAFTS: """
        drafts, draft, entwürfe, brouillons, borradores, bozze, rascunhos, concepten, utkast, kladder,
        kladd, luonnokset, robocze, kopie robocze, wersje robocze, koncepty, piszkozatok, taslaklar,
        πρόχειρα, черновики, чернетки, 下書き, 草稿, 草稿箱, 임시 보관함, 임시보관함
    """,
    Role.VIEW: "all mail, virtual",
    # Not received mail, or mail that is on its way somewhere else.
    Role.IGNORED: f"""
        {_OUTGOING}, scheduled, snoozed, quarantine, recovered messages, 病毒文件夹, 病毒邮件, 广告邮件
    """,
}

WELL_KNOWN = {role: [name.strip() for name in names.split(",")] for role, names in _NAMES.items()}
ROLE_OF_NAME = {name: role for role, names in WELL_KNOWN.items() for name in names}
# Mail is put there to be out of sight, whatever it is about.
_ARCHIVES = """
    archive, archives, archived, archiv, archivo, archivados, archivio, arquivo, arquivo morto, archief,
    arkiv, arkisto, archiwum, archívum, arşiv, архив, архів, アーカイブ, 归档, 封存, 보관함
"""
ARCHIVES = frozenset(name.strip() for name in _ARCHIVES.split(","))

# Exchange shows these over IMAP, though they hold no mail. Elsewhere they are someone's own folders.
# A language to an entry, with its calendar and its contacts first: the two together give Exchange away.
_EXCHANGE_NAMES = (
    "calendar, contacts, tasks, journal, notes, sync issues, conversation history",
    "kalender, kontakte, aufgaben, notizen, synchronisierungsprobleme, verlauf der unterhaltung",
    "calendrier, contacts, tâches, problèmes de synchronisation, historique des conversations",
    "calendario, contactos, tareas, diario, notas, problemas de sincronización, historial de conversaciones",
    "calendario, contatti, attività, note, problemi di sincronizzazione, cronologia conversazioni",
    "calendário, contatos, tarefas, diário, anotações, problemas de sincronização, histórico de conversa",
    "calendário, contactos, tarefas, diário, notas, problemas de sincronização, histórico de conversações",
    "agenda, contactpersonen, taken, logboek, notities, synchronisatieproblemen, gesprekgeschiedenis",
    "kalender, kontakter, uppgifter, anteckningar, synkroniseringsproblem, konversationshistorik",
    "kalender, kontakter, oppgaver, logg, notater, synkroniseringsproblemer, samtalelogg",
    "kalender, kontaktpersoner, opgaver, noter, synkroniseringsfejl, samtaleoversigt",
    "kalenteri, yhteystiedot, tehtävät, päivyri, muistiinpanot, synkronointiongelmat",
    "kalendarz, kontakty, zadania, dziennik, notatki, problemy z synchronizacją, historia konwersacji",
    "kalendář, kontakty, úkoly, deník, poznámky, problémy synchronizace, historie konverzací",
    "naptár, névjegyalbum, feladatok, napló, feljegyzések, szinkronizálási problémák",
    "takvim, kişiler, görevler, günlük, notlar, eşitleme sorunları, konuşma geçmişi",
    "ημερολόγιο, επαφές, εργασίες, χρονικό, σημειώσεις, θέματα συγχρονισμού",
    "календарь, контакты, задачи, дневник, заметки, ошибки синхронизации, журнал бесед",
    "календар, контакти, завдання, журнал, нотатки, помилки синхронізації",
    "予定表, 連絡先, タスク, ジャーナル, メモ, 同期の問題, 会話の履歴",
    "日历, 联系人, 任务, 日记, 便笺, 同步问题, 对话历史记录",
    "行事曆, 連絡人, 工作, 日誌, 記事, 同步問題, 交談記錄",
    "일정, 연락처, 작업, 업무 일지, 메모, 동기화 문제, 대화 내용",
)
# If a folder of such a name is ignored, nothing that leaves it is on its way to the inbox.
WITHOUT_MAIL = {name.strip() for names in (_OUTGOING, *_EXCHANGE_NAMES) for name in names.split(",")}


def exchange_folders(present: set[str]) -> set[str]:
    """The names that hold no mail, if these folders are Exchange's. Some stay English in any mailbox."""
    languages = [names.split(", ") for names in _EXCHANGE_NAMES]
    english = languages[0]
    return {name for names in languages if present.issuperset(names[:2]) for name in names + english}
