use tempfile::tempdir;

use super::browsing::{open_browser, values};

#[test]
fn a_guessed_encoding_is_named_before_sending_and_can_be_changed() {
    let home = tempdir().unwrap();
    let mut browser = open_browser(&home);
    browser.create("orders", "1", &[]);
    browser.open("orders");
    let file = home.path().join("orders.csv");
    browser.window.choose("Message options", "Import messages…");
    browser.window.fill("File", file.to_str().unwrap());
    std::fs::write(&file, b"key,value\r\nA-1,Gr\xf6\xdfe f\xfcr 5 \xa4\r\n").unwrap();
    browser.window.click("Check the file");
    browser.window.see("“A-1,Größe für 5 ¤”");
    browser.window.choose("File encoding", "Western European (ISO-8859-15)");
    browser.window.click("Check the file");
    browser.window.click("Send 1 message");
    browser.window.see("Größe für 5 €");
    assert_eq!(values(&browser, "orders", &[])[0]["value"], "Größe für 5 €");
}
