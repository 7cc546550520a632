; An installer for one user, which needs no administrator. docs/install.md has the commands.
; VERSION, BINARY, NOTICES and OUTPUT are given with -D.
Unicode true
Name "Hubdeck ${VERSION}"
OutFile "${OUTPUT}"
InstallDir "$LOCALAPPDATA\Programs\Hubdeck"
RequestExecutionLevel user
Icon "hubdeck.ico"
!define UNINSTALL_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\Hubdeck"

Page directory
Page instfiles
UninstPage uninstConfirm
UninstPage instfiles

Section
  SetOutPath "$INSTDIR"
  File "/oname=hubdeck.exe" "${BINARY}"
  File "/oname=Licences.txt" "${NOTICES}"
  File "hubdeck.ico"
  WriteUninstaller "$INSTDIR\uninstall.exe"
  CreateShortcut "$SMPROGRAMS\Hubdeck.lnk" "$INSTDIR\hubdeck.exe" "" "$INSTDIR\hubdeck.ico"
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayName "Hubdeck"
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayVersion "${VERSION}"
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayIcon "$INSTDIR\hubdeck.ico"
  WriteRegStr HKCU "${UNINSTALL_KEY}" UninstallString '"$INSTDIR\uninstall.exe"'
SectionEnd

; Settings and the sandbox's data stay.
Section Uninstall
  Delete "$SMPROGRAMS\Hubdeck.lnk"
  Delete "$INSTDIR\hubdeck.exe"
  Delete "$INSTDIR\hubdeck.ico"
  Delete "$INSTDIR\Licences.txt"
  Delete "$INSTDIR\uninstall.exe"
  RMDir "$INSTDIR"
  DeleteRegKey HKCU "${UNINSTALL_KEY}"
SectionEnd
